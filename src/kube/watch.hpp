// Follows one collection on a thread of its own: lists it, watches from there, and lists again after a 410.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <memory>
#include <string>

#include "kube/client.hpp"

namespace repool::kube {

// All are called on the watch's thread.
struct WatchHandlers {
  // A list is `on_list_begin`, each item, then `on_list_end`; whatever it did not hold is gone.
  // One that fails has no end, and begins again.
  std::function<void()> on_list_begin;
  std::function<void(const nlohmann::json& object)> on_listed;
  std::function<void()> on_list_end;
  std::function<void(const nlohmann::json& object)> on_changed;
  std::function<void(const nlohmann::json& object)> on_deleted;
};

// It reconnects by itself. Destroying it stops it at once.
class Watch {
 public:
  Watch(Client& client, std::string path, WatchHandlers handlers);
  ~Watch();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace repool::kube
