// What this suite's files share.
#pragma once

#include <future>

#include "tests/support/opentofu_fixture/bench.hpp"
#include "tests/support/provider_contract/contract.hpp"

namespace repool::test {

inline providers::CreateRequest toy_order(int ordinal, const std::string& pool = "web",
                                          const std::string& cluster = "prod") {
  return order_of(cluster, pool, ordinal,
                  {.provider = "toy", .provider_type = "exoscale", .storage_disk_gb = 50});
}

inline std::string toy_name(int ordinal) { return toy_order(ordinal).identity.name; }

inline Lines listed_by(providers::Provider& provider) {
  Lines names;
  for (const auto& server : provider.list().servers) names.push_back(server.name);
  return names;
}

// Runs them at once, and returns `failure_of` each.
inline Lines together(const std::vector<std::function<void()>>& calls) {
  std::vector<std::future<std::string>> running;
  running.reserve(calls.size());
  for (const auto& call : calls) running.push_back(std::async(std::launch::async, failure_of, call));
  Lines failures;
  for (auto& one : running) failures.push_back(one.get());
  return failures;
}

inline const std::string no_failure = "(nothing was thrown)";

}  // namespace repool::test
