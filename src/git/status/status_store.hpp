// The status store in Git: records on the branch repool/status, and a ref for each lease.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apply/ports/status_store.hpp"
#include "git/repository.hpp"

namespace repool::git {

inline constexpr Duration shortest_lease_ttl = 2s;
inline constexpr Duration longest_lease_ttl = 24h;

struct StatusStoreOptions {
  std::string sandbox_id;  // Empty for real clusters. A status store sees no other scope than its own.
  std::string holder;      // How others see our leases. Empty: this host's name and our process ID.
  Duration lease_ttl = 2min;
  // Called once for a lease that is lost, from its own thread. It must not destroy the lease.
  std::function<void()> on_lost;
  // The text of the README.md beside the records. Without it, none is written.
  std::function<std::string(const Recorded&)> readme;
};

// Asks nobody. The status store and its leases may outlive `repository`, and a lease its status store.
std::unique_ptr<apply::StatusStore> open_status_store(Repository& repository, StatusStoreOptions options);

}  // namespace repool::git
