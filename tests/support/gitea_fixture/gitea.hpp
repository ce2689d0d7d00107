// A real Gitea on a free loopback port, with one user and one private repository. It takes seconds to start,
// so share one between test cases.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/http/client.hpp"
#include "support/process/process.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

class Gitea {
 public:
  struct Comment {
    std::string author;
    std::string body;
  };
  struct Status {
    std::string context;
    std::string state;
    std::string description;
    std::string target_url;
  };

  // The repository begins with a README.md on `main`.
  Gitea();

  std::string url() const { return url_; }
  std::string api_url() const { return url_ + "/api/v1"; }
  std::string user() const { return "robot"; }
  std::string project() const { return user() + "/infra"; }
  std::string clone_url() const { return url_ + "/" + project() + ".git"; }
  // Also the password for Git, with any user name.
  std::string token() const { return token_; }
  // Makes a user who may read the repository, and returns a token of theirs.
  std::string add_reader(const std::string& name);
  // A further token of `name`, with scopes such as "write:issue,read:repository".
  std::string new_token(const std::string& name, const std::string& scopes);

  // Makes or replaces a file, and returns the commit. A branch that is not there yet starts from `main`.
  std::string commit_file(const std::string& branch, const std::string& path, const std::string& content);
  // Returns its number, once refs/pull/N/head is there.
  int open_pull_request(const std::string& branch, const std::string& base = "main");
  // Returns the merge commit.
  std::string merge_pull_request(int number);
  void add_comment(int number, const std::string& body, const std::string& token);
  // Both give all there are, oldest first.
  std::vector<Comment> comments(int number);
  std::vector<Status> statuses(const std::string& commit);

 private:
  bool start();
  Command command(std::vector<std::string> arguments) const;
  std::string administer(std::vector<std::string> arguments) const;
  void add_user(const std::string& name) const;
  // `path` is below the repository's API.
  http::Response send(const std::string& method, const std::string& path, const std::string& body = {},
                      const std::string& token = {});

  TempDir folder_;
  std::string url_;
  std::string token_;
  http::Client client_;
  std::unique_ptr<Process> server_;
};

}  // namespace repool::test
