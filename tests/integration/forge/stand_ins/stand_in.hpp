// GitHub and GitLab on loopback: as much of their APIs as repool uses, with their pages, limits and refusals.
// Each has the project team/infra, with pull request 7.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "forge/forge.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {

struct ForgeContent {
  struct Comment {
    std::int64_t id = 0;
    std::string author;
    std::string body;
  };
  struct Status {
    std::string commit;
    std::string context;
    std::string state;
    std::string description;
    std::string target_url;
  };

  std::string token = "stand-in-token";
  std::string user = "robot";  // With "[bot]" at its end, the token is a GitHub app's.
  bool read_only = false;
  bool has_graphql = true;
  std::string head_commit = std::string(40, 'a');
  std::string base_branch = "main";
  bool open = true;
  std::string link_origin = "http://127.0.0.1:0";  // Where Link headers point.
  std::vector<Comment> comments;
  std::vector<Status> statuses;
  std::vector<std::string> quick_actions;  // Those that GitLab would have run.
  std::int64_t next_id = 5'000'000'000;    // GitHub's have outgrown 32 bits.

  void add_comment(const std::string& author, const std::string& body) {
    comments.push_back({next_id++, author, body});
  }
};

struct ForgeAnswer {
  int status = 0;  // 0 hangs up.
  std::string body;
  std::vector<std::string> headers;
};

class ForgeStandIn {
 public:
  // `kind` is "github" or "gitlab".
  explicit ForgeStandIn(std::string kind);

  std::string url() const { return server_.url(); }
  // All that open_forge needs, with short pauses.
  forge::Settings settings() const;
  ForgeContent content() const;
  void change(const std::function<void(ForgeContent&)>& edit);
  // The next request of that method takes effect `effects` times, and then gets `answer`.
  void disturb(const std::string& method, ForgeAnswer answer, int effects = 0);
  std::vector<Received> requests() const { return server_.requests(); }
  // How many requests have tried to change something.
  std::size_t writes() const;

 private:
  struct Disturbance {
    std::string method;
    ForgeAnswer answer;
    int effects;
  };

  ForgeAnswer answer(const Received& request);

  std::string kind_;
  mutable std::mutex mutex_;
  ForgeContent content_;
  std::vector<Disturbance> disturbances_;
  HttpServer server_;
};

}  // namespace repool::test
