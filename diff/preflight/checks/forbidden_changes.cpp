#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "diff/preflight/checks/checks.hpp"
#include "diff/preflight/checks/plan.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

Risk blocker(const char* name, std::string message) { return {name, Severity::Blocker, std::move(message)}; }

// The pool's name with the next free number, short enough for Claudie too.
std::string free_pool_name(const Inventory& inventory, const std::string& name) {
  constexpr std::size_t claudie_limit = 14;
  std::size_t longest = std::max(name.size(), claudie_limit);
  for (const auto& cluster : inventory.input.desired.clusters) {
    if (std::ranges::count(cluster.pools, name, &Pool::name) == 0) continue;
    longest = std::min(longest, longest_cluster_and_pool - cluster.name.size());
  }
  const auto dash = name.rfind('-');
  const auto suffix = dash == std::string::npos ? "" : name.substr(dash + 1);
  // A long number is likelier a release, as in web-2204, than a counter.
  const auto counter = suffix.size() <= 2 ? parse_count(suffix) : std::nullopt;
  for (int number = counter.value_or(1) + 1;; ++number) {
    const auto tail = std::to_string(number);
    auto stem = name.substr(0, counter ? dash : name.size());
    stem.resize(std::min(stem.size(), longest - std::min(longest, tail.size() + 1)));
    while (stem.ends_with('-')) stem.pop_back();
    auto candidate = stem.empty() ? tail : stem + "-" + tail;
    const bool in_use = std::ranges::any_of(
        inventory.node_states, [&](const NodeState& state) { return state.identity.pool == candidate; });
    if (!in_use && !inventory.input.desired.pool_names.contains(candidate)) return candidate;
  }
}

std::optional<Risk> edit_in_place(const Inventory& inventory, const Pool& pool) {
  const auto& hash = inventory.hash_of(pool);
  const NodeState* edited = nullptr;
  for (const auto& state : inventory.states_of(pool_key(pool))) {
    if (state.machine == nullptr) continue;
    // A pool that never worked may be fixed in place, and once that has begun it goes on.
    const auto& own = state.identity.spec_hash;
    if (is_static(pool) ? is_host_hash(own) : same_machine_spec(own, hash)) return std::nullopt;
    if (state.has_worked()) edited = &state;
  }
  if (edited == nullptr) return std::nullopt;
  const auto* recorded = inventory.recorded_pool(edited->identity);
  const auto change = recorded == nullptr ? "its image, serverType or another field of its machines differs"
                                          : join(changed_fields(recorded->machine, pool.machine), ", ");
  return blocker(
      risk_name("ImmutableField"),
      fmt::format("pool {} cannot be changed in place ({}). To replace its machines, rename it, for "
                  "example to {}, both in nodePools and in the cluster's pools.",
                  pool.name, change, free_pool_name(inventory, pool.name)));
}

std::optional<Risk> version_jump(const Inventory& inventory) {
  const auto& wanted = inventory.spec->version;
  const auto& running = inventory.version;
  Version newest = running;
  Version oldest = running;
  for (const auto& state : inventory.node_states) {
    newest = std::max(newest, state.version.value_or(running));
    if (state.host != nullptr && state.answers() && state.joined)
      newest = std::max(newest, state.host->api_server.value_or(running));
    oldest = std::min(oldest, state.version.value_or(running));
  }
  if (wanted < newest) {
    return blocker(
        risk_name("VersionDowngrade"),
        fmt::format("version {} is older than the running {}, and Kubernetes cannot be downgraded. Set "
                    "version back to {}.",
                    to_string(wanted), to_string(newest), to_string(newest)));
  }
  if (wanted.minor == running.minor + 1 && wanted.minor - oldest.minor > most_skew_of(oldest)) {
    return blocker(risk_name("VersionSkew"),
                   fmt::format("a kubelet still runs {}, which is too old for an API server of {}. Let "
                               "the earlier upgrades finish first.",
                               to_string(oldest), to_string(wanted)));
  }
  if (wanted.minor <= running.minor + 1) return std::nullopt;
  constexpr int most_upgrade_edges_shown = 10;
  std::string path = to_string(running);
  for (int minor = running.minor + 1; minor < wanted.minor; ++minor) {
    if (minor - running.minor > most_upgrade_edges_shown) {
      path += " -> ...";
      break;
    }
    path += fmt::format(" -> v1.{}.x", minor);
  }
  return blocker(risk_name("VersionSkip"),
                 fmt::format("version {} skips a minor release. Upgrade by one commit each: {} -> {}.",
                             to_string(wanted), path, to_string(wanted)));
}

Risk host_is_taken(const std::string& host, const MachineIdentity& holder) {
  return blocker(risk_name("HostInUse"),
                 fmt::format("host {} is still a {} node of cluster {}. Take it out in one commit, and give "
                             "it its new place in a later one.",
                             host, to_string(holder.role), holder.cluster));
}

std::optional<Risk> host_move(const Inventory& inventory, const DesiredNode& desired_node) {
  if (desired_node.host.empty() || desired_node.state != nullptr) return std::nullopt;
  const auto hash = host_hash(desired_node.host);
  const auto& elsewhere = inventory.input.desired.hosts_elsewhere;
  if (elsewhere.contains(hash)) return host_is_taken(desired_node.host, elsewhere.at(hash));
  const auto* holder = inventory.holder_of_host(hash);
  if (holder == nullptr) return std::nullopt;
  if (holder->identity.role != desired_node.pool->role)
    return host_is_taken(desired_node.host, holder->identity);
  if (desired_node.pool->role != Role::Control || inventory.control_desired_nodes > 1) return std::nullopt;
  return blocker(risk_name("HostInUse"),
                 fmt::format("host {} would have to leave the cluster to change its pool, and it is the only "
                             "control node. Keep the pool's name, or add another control node.",
                             desired_node.host));
}

// Compute nodes join only once a control plane works, so they prove one even without a status.
bool has_lost_control_plane(const Inventory& inventory) {
  const bool has_compute = std::ranges::any_of(inventory.node_states, [&](const NodeState& state) {
    const auto* record = inventory.recorded_node(state.identity.name);
    const bool only_claimed =
        state.unfinished() || (!state.host_says(&HostState::set_up) && record != nullptr);
    return state.identity.role == Role::Compute && !only_claimed;
  });
  return !inventory.input.observation.has_api && (inventory.established() || has_compute);
}

// The hosts come before the status, which may have been lost and written anew from another manifest.
StringMap network_in_use(const Inventory& inventory) {
  for (const auto& state : inventory.node_states) {
    if (state.host_says(&HostState::set_up) && !state.host->network.empty()) return state.host->network;
  }
  const auto* record = inventory.input.record;
  if (record == nullptr || record->network.empty()) return {};
  return network_fields(record->network, record->pod_network);
}

void add_network_changes(const Inventory& inventory, std::vector<Risk>& risks) {
  if (!inventory.established()) return;
  const auto wanted = network_fields(inventory.spec->network, inventory.spec->settings.network);
  for (const auto& [field, before] : network_in_use(inventory)) {
    const auto after = wanted.find(field);
    if (after == wanted.end() || after->second == before) continue;
    risks.push_back(blocker(risk_name("NetworkChange"),
                            fmt::format("{} cannot change from {} to {}. Set it back, or make a new cluster.",
                                        field, before, after->second)));
  }
}

// What the status says of a provider is the only way to the machines that were made there.
std::vector<Risk> provider_changes(const Inventory& inventory) {
  std::vector<Risk> risks;
  if (inventory.input.record == nullptr) return risks;
  const auto wanted = inventory.spec == nullptr ? CloudProviders() : inventory.spec->providers;
  for (const auto& [name, before] : inventory.input.record->providers) {
    const auto after = wanted.find(name);
    if (after != wanted.end() && after->second.type != before.type) {
      risks.push_back(
          blocker(risk_name("ProviderChange"),
                  fmt::format("provider {} cannot change from {} to {}. Give the new one another name.", name,
                              before.type, after->second.type)));
    } else if (after == wanted.end() && !is_native(before) &&
               entry_of(inventory.input.desired.modules, before) == nullptr) {
      risks.push_back(blocker(
          risk_name("ProviderChange"),
          fmt::format(
              "provider {0} may still have machines of this cluster. Keep it, and providers.{0} in the "
              "RolloutPolicy with the same backend, until a run has removed them.",
              name)));
    }
  }
  return risks;
}

}  // namespace

std::vector<Risk> forbidden_changes(const Inventory& inventory) {
  for (const auto& state : inventory.node_states) {
    if (state.machine == nullptr || is_known_hash(state.identity.spec_hash)) continue;
    return {blocker(
        risk_name("NewerFormat"),
        fmt::format("machine {} was made by a newer repool. Upgrade this one.", state.identity.name))};
  }
  if (auto risks = provider_changes(inventory); inventory.spec == nullptr || !risks.empty()) return risks;
  if (has_lost_control_plane(inventory)) {
    return {
        blocker(risk_name("ClusterLost"),
                "the cluster has existed, but no machine holds its control plane now, and repool will not "
                "put an empty one in its place. Bring the control machines back; or restore a backup on new "
                "ones with `repool restore`; or take the cluster out of the manifest under allowDestroy, and "
                "then add it again.")};
  }
  auto risks = refused_hosts(inventory);
  for (const auto& pool : inventory.spec->pools) {
    if (auto risk = edit_in_place(inventory, pool)) risks.push_back(std::move(*risk));
  }
  for (const auto& desired_node : inventory.desired_nodes) {
    if (auto risk = host_move(inventory, desired_node)) risks.push_back(std::move(*risk));
  }
  if (auto risk = version_jump(inventory)) risks.push_back(std::move(*risk));
  add_network_changes(inventory, risks);

  return risks;
}

std::vector<Risk> hosts_of_other_clusters(const ClusterPlan& plan, const Recorded& recorded) {
  const auto takes_host = [](const Step& step) { return !machine_of(step).endpoint.empty(); };
  if (std::ranges::none_of(plan.steps, takes_host)) return {};
  // By the host's hash, and then by cluster.
  std::map<std::string_view, std::map<std::string_view, const MachineIdentity*>> holders;
  for (const auto& step : plan.steps) {
    if (takes_host(step)) holders.try_emplace(step.node.spec_hash);
  }
  for (const auto& [name, record] : recorded) {
    if (name == plan.name) continue;
    for (const auto& node : record.nodes) {
      const auto host = holders.find(node.identity.spec_hash);
      if (node.exists && host != holders.end()) host->second.emplace(name, &node.identity);
    }
  }
  std::vector<Risk> risks;
  for (const auto& step : plan.steps) {
    if (!takes_host(step)) continue;
    for (const auto& holder : holders.at(step.node.spec_hash))
      risks.push_back(host_is_taken(machine_of(step).endpoint, *holder.second));
  }
  return risks;
}

}  // namespace repool::diff
