// Follows one collection on a thread of its own: lists it, watches from there, and lists again after a 410.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "kube/client/client.hpp"

namespace repool::kube {

// All are called on the watch's thread, and any may be left empty. If one throws, that is the watch's
// failure, and it lists again.
struct WatchHandlers {
  // A list is `on_list_begin`, each item, then `on_list_end`; whatever it did not hold is gone.
  // One that fails has no end, and begins again.
  std::function<void()> on_list_begin;
  std::function<void(const nlohmann::json& object)> on_listed;
  std::function<void()> on_list_end;
  std::function<void(const nlohmann::json& object)> on_changed;
  std::function<void(const nlohmann::json& object)> on_deleted;
  // The list's resource version, just before `on_list_end`.
  std::function<void(const std::string& version)> on_list_version;
  const nlohmann::json* outline = nullptr;  // As in ListOptions.
  // If set, a 403 is no failure, and it asks again from time to time. This is told whether the last list was
  // forbidden, and so empty.
  std::function<void(bool)> on_forbidden;
};

struct WatchHealth {
  bool current = false;        // It has listed, and is connected.
  std::exception_ptr failure;  // The last one since it was current.
};

// It reconnects by itself. Destroying it stops it at once.
class Watch {
 public:
  Watch(Client& client, std::string path, WatchHandlers handlers);
  ~Watch();

  WatchHealth health() const;
  // Waits until it is current for the first time. Throws its failure if that fails or takes longer than
  // `Limits::first_list`, or if it has since been out of touch for longer than `Limits::stale_after`.
  void require_current(const std::stop_token& stop = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace repool::kube
