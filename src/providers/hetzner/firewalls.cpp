#include "providers/hetzner/firewalls.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "providers/hetzner/firewall_rules.hpp"
#include "providers/ownership.hpp"

namespace repool::hetzner {
namespace {

struct RoleFirewall {
  Role role;
  std::optional<Firewall> firewall;
  std::vector<const Server*> uncovered;
};

std::vector<RoleFirewall> find_firewalls(Project& project, const std::vector<Server>& servers) {
  const auto all = project.firewalls.all(project.selector());
  std::vector<RoleFirewall> found;
  for (const auto role : {Role::Control, Role::Compute}) {
    RoleFirewall own{role};
    const auto named = std::ranges::find(all, project.shared_name(to_string(role)), &Firewall::name);
    if (named != all.end() && project.owns_shared(*named)) own.firewall = *named;
    for (const auto& server : servers) {
      const auto identity = providers::identity_in(project.cluster, server.name, server.labels);
      const bool is_covered = own.firewall && std::ranges::count(server.firewalls, own.firewall->id) > 0;
      if (identity && identity->role == role && server.status != "deleting" && !is_covered)
        own.uncovered.push_back(&server);
    }
    if (own.firewall || !own.uncovered.empty()) found.push_back(std::move(own));
  }
  return found;
}

void act(Project& project, Id firewall, const char* action, const Json& body) {
  project.actions.await(actions_in(project.api.post_once(project.firewalls.path(firewall) + action, body)));
}

void cover(Project& project, Id firewall, const std::vector<const Server*>& servers) {
  auto entries = Json::array();
  for (const auto* server : servers)
    entries.push_back({{"type", "server"}, {"server", {{"id", server->id}}}});
  act(project, firewall, "/actions/apply_to_resources", {{"apply_to", entries}});
}

}  // namespace

std::vector<FirewallState> read_firewalls(Project& project, const std::vector<Server>& servers) {
  std::vector<FirewallState> states;
  for (const auto& [role, firewall, uncovered] : find_firewalls(project, servers)) {
    auto& state =
        states.emplace_back(FirewallState{.name = project.shared_name(to_string(role)), .role = role});
    if (!firewall) continue;
    state.sources = sources_in(firewall->rules);
    if (with_sources(firewall->rules, state.sources) != firewall->rules) {
      state.drift = "its rules were edited";
    } else if (state.sources.any() && !uncovered.empty()) {
      state.drift = "it does not cover server " + uncovered.front()->name;
    }
    // Hetzner promises no order.
    std::ranges::sort(state.sources.ssh);
    std::ranges::sort(state.sources.api);
  }
  return states;
}

void update_firewalls(Project& project, SharedResources& shared_resources, const FirewallSources& sources,
                      const Recheck& recheck) {
  shared_resources.forget();
  const auto servers = project.servers.all(project.selector());
  for (const auto& [role, firewall, uncovered] : find_firewalls(project, servers)) {
    const auto own = sources_for(role, sources);
    if (firewall) {
      // The call replaces all rules, so people's own are sent back with it.
      if (const auto rules = with_sources(firewall->rules, own); rules != firewall->rules) {
        recheck();
        act(project, firewall->id, "/actions/set_rules", {{"rules", rules_json(rules)}});
      }
    }
    if (!own.any() || uncovered.empty()) continue;
    recheck();
    cover(project, firewall ? firewall->id : shared_resources.firewall(role, own), uncovered);
  }
}

}  // namespace repool::hetzner
