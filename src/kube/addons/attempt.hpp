// One try at an add-on, and the calls that charts and manifests share.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <chrono>
#include <stop_token>
#include <string>

#include "apply/ports/addons.hpp"
#include "kube/client/client.hpp"

namespace repool::kube {

struct AddonAttempt {
  using Deadline = std::chrono::steady_clock::time_point;

  Client& client;
  const apply::AddonRequest& request;
  std::stop_token stop;

  const Addon& addon() const { return request.addon; }
  Deadline new_deadline() const { return std::chrono::steady_clock::now() + addon().timeout; }
  // Throws if the run has to end.
  void require_go_on() const;
  // Likewise. Otherwise it pauses briefly, and tells whether there is time left.
  bool pause_before(Deadline deadline) const;
  // One that is gone is no failure.
  void delete_object(const std::string& path) const;
};

// Null if there is none.
nlohmann::json read_object(Client& client, const std::string& path, const std::stop_token& stop);
// A server-side apply that takes over the fields which it names, and refuses unknown ones.
Call apply_call(const std::string& path, std::string object, const std::stop_token& stop);

}  // namespace repool::kube
