// How the forges' APIs differ. What repool does with them is the same for all, and is in forge.cpp.
#pragma once

#include <memory>
#include <string>

#include "forge/api.hpp"

namespace repool::forge {

struct CommitStatus {
  std::string commit;
  std::string context;
  State state = State::Pending;
  std::string description;
  std::string link;
};

class Dialect {
 public:
  struct Facts {
    std::string rights;  // What a token needs.
    std::size_t comment_bytes = 0;
    std::size_t description_characters = 0;
    std::string author_pointer;  // Where a comment has its author's name.
    std::string edit_method;
  };

  virtual ~Dialect() = default;

  virtual Facts facts() const = 0;
  virtual PullRequest pull_request(Api& api, int number) const = 0;
  // The name under which the token's comments appear.
  virtual std::string own_name(Api& api) const = 0;
  virtual std::string comments_url(int number) const = 0;
  virtual std::string comment_url(int number, const std::string& id) const = 0;
  // The body in a form that the forge shows and does not act on.
  virtual std::string inert(const std::string& body) const { return body; }
  // Whether the context's newest status says the same. The link does not count: every run has another.
  virtual bool has_status(Api& api, const CommitStatus& status) const = 0;
  virtual void post_status(Api& api, const CommitStatus& status) const = 0;
};

// They throw if `project` cannot name one of that forge's.
std::unique_ptr<Dialect> github_dialect(const std::string& root, const std::string& project);
std::unique_ptr<Dialect> gitea_dialect(const std::string& root, const std::string& project);
std::unique_ptr<Dialect> gitlab_dialect(const std::string& root, const std::string& project);

}  // namespace repool::forge
