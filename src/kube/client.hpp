// Calls to a Kubernetes API server, as JSON. May be used from several threads.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "kube/kubeconfig.hpp"

namespace repool::kube {

struct Call {
  std::string method = "GET";
  std::string path;  // With its query.
  std::string body;
  std::string content_type = "application/json";
  bool retry = true;  // After a lost connection, a 429 or a 5xx; with jitter, and within a deadline.
  std::stop_token stop;
};

class Client {
 public:
  explicit Client(Connection connection);
  ~Client();

  // Any status is an answer; it throws only if there is none.
  http::Response send(const Call& call);
  // The body of a 2xx answer. Any other throws, with the server's message.
  nlohmann::json expect(const Call& call);
  // Hands over every item of every page, and returns the list's resource version.
  std::string list(const std::string& path, const std::function<void(const nlohmann::json&)>& on_item);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace repool::kube
