#include <algorithm>
#include <array>
#include <map>

#include "diff/guards/repairs.hpp"
#include "diff/scheduling/node_template.hpp"
#include "diff/scheduling/placement.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"

namespace repool::diff {
namespace {

// It goes by itself.
bool is_passing_taint(const Taint& taint) {
  constexpr std::array<std::string_view, 5> passing{
      "node.kubernetes.io/unreachable", "node.kubernetes.io/unschedulable",
      "node.kubernetes.io/memory-pressure", "node.kubernetes.io/disk-pressure",
      "node.kubernetes.io/pid-pressure"};
  return std::ranges::count(passing, taint.key) > 0 || is_startup_taint(taint);
}

Site site_with(std::string name, std::string pool, NodeMetadata metadata,
               std::optional<Resources> allocatable) {
  std::erase_if(metadata.taints, is_passing_taint);
  std::ranges::sort(metadata.taints);
  Site site{.name = std::move(name),
            .pool = std::move(pool),
            .labels = std::move(metadata.labels),
            .allocatable = std::move(allocatable)};
  for (auto& taint : metadata.taints)
    (taint.effect == "PreferNoSchedule" ? site.soft_taints : site.taints).push_back(std::move(taint));
  return site;
}

// Nobody is known to repair it, so it has to be Ready or starting.
std::optional<Site> site_as_it_is(const Scene& scene, const Node& node) {
  const bool starting = node.readiness == Readiness::NotReady &&
                        scene.observation.at < node.readiness_since + scene.policy.dead_after;
  const bool cordoned = is_in_maintenance(node) ? marked_reopened(node).unschedulable : node.unschedulable;
  if (cordoned || (node.readiness != Readiness::Ready && !starting)) return std::nullopt;
  return site_with(node.name, "", node.metadata, node.allocatable);
}

std::optional<Site> kept_site(const Inventory& inventory, const Member& member, const NodeMetadata& wanted) {
  auto node = without_marks(*member.node);
  // To refuse a commit for want of a node that is about to be restarted would stop that restart.
  const bool is_lost =
      member.health == Health::Dead && !member.restarting && !restart_step(inventory, member);
  if (node.unschedulable || is_lost) return std::nullopt;
  return site_with(node.name, member.identity.pool, with_managed(std::move(node.metadata), wanted),
                   node.allocatable);
}

// Those that some program may have put on the outgoing nodes. A key without a domain is a person's.
std::set<std::string> labels_by_others(const Scene& scene) {
  std::set<std::string> found{keys::architecture};
  for (const auto& name : scene.leaving) {
    const auto* node = scene.node(name);
    if (node == nullptr) continue;
    for (const auto& label : with_managed(node->metadata, {}).labels) {
      const auto& key = label.first;
      if (key.find('/') != std::string::npos && !key.starts_with(keys::own_prefix) && key != keys::lock)
        found.insert(key);
    }
  }
  return found;
}

Site planned_site(const Step& step, const NodeForecast& forecast) {
  auto site = site_with(step.node.name, step.node.pool, step.metadata, forecast.allocatable(step));
  site.planned = true;
  site.labels.insert(
      {{keys::hostname, site.name}, {"kubernetes.io/os", "linux"}, {"beta.kubernetes.io/os", "linux"}});
  if (const auto architecture = forecast.architecture(step); !architecture.empty())
    site.labels.insert({{keys::architecture, architecture}, {"beta.kubernetes.io/arch", architecture}});
  return site;
}

}  // namespace

std::vector<Site> present_sites(const Scene& scene) {
  std::vector<Site> sites;
  for (const auto& node : scene.observation.nodes) {
    if (scene.leaving.contains(node.name)) continue;
    if (auto site = site_as_it_is(scene, node)) sites.push_back(std::move(*site));
  }
  return sites;
}

std::vector<Site> future_sites(const Scene& scene, const Inventory& inventory,
                               const std::vector<Step>& steps) {
  auto gone = scene.leaving;
  for (const auto& step : steps) {
    if (step.action == Action::RemoveNode) gone.insert(step.node.name);
  }
  std::map<const Pool*, NodeMetadata> wanted;
  for (const auto& slot : inventory.slots) {
    if (!wanted.contains(slot.pool)) wanted[slot.pool] = wanted_metadata(*inventory.spec, *slot.pool);
  }
  std::map<std::string, std::optional<Site>> by_name;  // Nothing for one that is closed.
  for (const auto& node : scene.observation.nodes) {
    if (gone.contains(node.name)) continue;
    const auto* member = inventory.find(node.name);
    const bool kept = member != nullptr && member->wanted_by != nullptr;
    by_name[node.name] =
        kept ? kept_site(inventory, *member, wanted[member->wanted_by]) : site_as_it_is(scene, node);
  }

  const NodeForecast forecast(inventory);
  const auto may_come = labels_by_others(scene);
  for (const auto& step : steps) {
    if (step.action != Action::CreateNode || step.node.role == Role::LoadBalancer) continue;
    // One that is still joining may have a Node already, but not yet all of its labels.
    auto& site = by_name.try_emplace(step.node.name, planned_site(step, forecast)).first->second;
    if (!site) continue;
    std::ranges::copy_if(may_come, std::inserter(site->unknown_labels, site->unknown_labels.end()),
                         [&](const std::string& key) { return !site->labels.contains(key); });
  }
  std::vector<Site> sites;
  for (auto& entry : by_name) {
    if (entry.second) sites.push_back(std::move(*entry.second));
  }
  return sites;
}

}  // namespace repool::diff
