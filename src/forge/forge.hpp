// Pull requests, their comments, and commit statuses, on GitHub, GitLab, Gitea and Forgejo.
#pragma once

#include <memory>
#include <string>

#include "model/time.hpp"

namespace repool::forge {

// Any of these may be empty.
struct Settings {
  std::string kind;      // --forge: github, gitlab, gitea or forgejo.
  std::string api_url;   // --forge-url: the root of the API, or the forge's front page.
  std::string project;   // --forge-project: owner/name, or GitLab's path or ID.
  int pull_request = 0;  // --pull-request
  std::string token;     // The content of --forge-token-file.
  std::string ca_file;   // --git-ca-file
  std::string run_url;   // The CI job, to which a commit status links.
  // The base repository over HTTP, with no login in it. Only the CI's variables give it, and only for the
  // CI's own project.
  std::string clone_url;
  Duration first_retry = 1s;  // Each further pause is about twice as long.
};

// Fills what is empty from REPOOL_FORGE_TOKEN and from the variables of the CI that we run in. A CI's token
// is taken only for that CI's own forge. It never throws for what is merely absent.
Settings from_environment(Settings given);

struct PullRequest {
  int number = 0;
  std::string head_commit;
  std::string head_ref;  // In the base repository, as refs/pull/7/head.
  std::string base_branch;
  bool open = false;
};

enum class State { Pending, Success, Failure, Error };

// Each call retries what may pass, and then throws Unavailable; for the rest it throws Error at once. Only
// `set_status` works without the number of a pull request.
class Forge {
 public:
  virtual ~Forge() = default;

  virtual PullRequest pull_request() = 0;
  // The most bytes that `keep_comment` takes as a body, whatever the topic.
  virtual std::size_t comment_limit() const = 0;
  // Leaves one comment of ours for the topic, which may be any text, and writes only if the body differs.
  virtual void keep_comment(const std::string& topic, const std::string& body) = 0;
  // Writes only if the state or the description differs. A long description is cut.
  virtual void set_status(const std::string& commit, const std::string& context, State state,
                          const std::string& description) = 0;
};

// Sends nothing yet. Throws an Error that names the flag or variable that is missing or wrong.
std::unique_ptr<Forge> open_forge(const Settings& settings);

}  // namespace repool::forge
