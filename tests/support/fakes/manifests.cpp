#include "tests/support/fakes/manifests.hpp"

#include <algorithm>

namespace repool::test {

Pool compute(const std::string& name, int count, const std::string& image) {
  return {.name = name,
          .machine = {.provider = "cloud",
                      .provider_type = "hetzner",
                      .region = "nbg1",
                      .server_type = "cpx22",
                      .image = image},
          .min_count = count,
          .max_count = count};
}

Pool control(const std::string& name, int count) {
  auto pool = compute(name, count);
  pool.role = Role::Control;
  return pool;
}

Pool broken(Pool pool) {
  pool.machine.server_type = "broken-type";
  return pool;
}

Pool hosts(const std::string& name, const std::vector<std::string>& endpoints, Role role) {
  const auto count = static_cast<int>(endpoints.size());
  return {name, role, {static_provider, static_provider}, "", count, count, {}, endpoints};
}

Desired prod(std::vector<Pool> pools, const Policy& policy) {
  if (std::ranges::count(pools, Role::Control, &Pool::role) == 0) pools.push_back(control("cp", 1));
  std::ranges::sort(pools, {}, [](const Pool& pool) { return pool_key(pool); });
  auto desired = no_clusters();
  for (const auto& pool : pools) desired.pool_names.insert(pool.name);
  desired.clusters = {{.name = "prod",
                       .manifest = "infra",
                       .version = {1, 34, 3},
                       .network = "192.168.2.0/24",
                       .pools = std::move(pools),
                       .policy = policy}};
  for (const auto& pool : desired.clusters[0].pools) {
    const auto& machine = pool.machine;
    if (!is_static(pool))
      desired.clusters[0].providers[machine.provider] = {machine.provider, machine.provider_type, {"token"}};
  }
  return desired;
}

Desired at(const Version& version, std::vector<Pool> pools, const Policy& policy) {
  auto desired = prod(std::move(pools), policy);
  desired.clusters[0].version = version;
  return desired;
}

Desired no_clusters(const std::set<std::string>& allow_destroy) {
  Desired desired{.manifests = {"infra"}, .allow_destroy = allow_destroy};
  for (const auto& name : allow_destroy)
    desired.providers_to_search[name] = {{"cloud", {"cloud", "hetzner", {"token"}}}};
  return desired;
}

}  // namespace repool::test
