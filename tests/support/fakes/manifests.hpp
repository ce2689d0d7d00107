// Desired values for tests, without YAML.
#pragma once

#include <string>
#include <vector>

#include "model/desired.hpp"

namespace repool::test {

Pool compute(const std::string& name, int count, const std::string& image = "ubuntu-22.04");
Pool control(const std::string& name, int count);
Pool broken(Pool pool);
Pool hosts(const std::string& name, const std::vector<std::string>& endpoints, Role role = Role::Compute);

// The cluster "prod" with these pools; with the control pool "cp" of one node unless they hold one.
Desired prod(std::vector<Pool> pools, const Policy& policy = {});
// Likewise, at this version.
Desired at(const Version& version, std::vector<Pool> pools, const Policy& policy = {});
inline constexpr Version older{1, 33, 4};
inline constexpr Version newer{1, 34, 3};
// A manifest that has no cluster.
Desired no_clusters(const std::set<std::string>& allow_destroy = {});

}  // namespace repool::test
