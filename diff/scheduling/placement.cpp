#include "diff/scheduling/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "diff/scheduling/placement_causes.hpp"
#include "diff/scheduling/simulator.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// The workloads and the drained nodes that one risk is about.
struct Concerned {
  std::set<std::string> workloads;
  std::set<std::string> nodes;

  void add(const Scene& scene, const Batch& batch) {
    workloads.insert(scene.workload_of(batch.sample()));
    for (const auto* pod : batch.pods) nodes.insert(pod->node);
  }
  std::string some_workloads() const { return list_some({workloads.begin(), workloads.end()}); }
  Risk risk(const char* name, Severity severity, std::string message, std::string remedy) const {
    return {name,
            severity,
            std::move(message),
            std::move(remedy),
            {workloads.begin(), workloads.end()},
            {nodes.begin(), nodes.end()}};
  }
};

bool asks_the_same(const PodNeeds& one, const PodNeeds& other) {
  return one.requests == other.requests && one.node_selector == other.node_selector &&
         one.node_affinity == other.node_affinity && one.tolerations == other.tolerations;
}

// By workload: what its Pending pods ask, if they will fit. A workload that was mended to suit the new nodes
// cannot replace its old pods before those exist.
std::multimap<std::string, const PodNeeds*> pending_revisions(const Scene& scene,
                                                              const Rehearsal& rehearsal) {
  std::multimap<std::string, const PodNeeds*> revisions;
  for (std::size_t index = 0; index < rehearsal.batches.size(); ++index) {
    const auto& pod = rehearsal.batches[index].sample();
    if (rehearsal.batches[index].turn == Turn::Pending && !rehearsal.outcomes[index].obstacle &&
        scene.controller_of(pod) != nullptr)
      revisions.emplace(scene.workload_of(pod), &pod.needs);
  }
  return revisions;
}

void add_stranded(const Scene& scene, const Rehearsal& rehearsal, std::vector<Risk>& risks) {
  const auto revisions = pending_revisions(scene, rehearsal);
  Concerned updating;
  std::map<std::string, std::vector<std::size_t>> stranded;
  for (std::size_t index = 0; index < rehearsal.batches.size(); ++index) {
    const auto& batch = rehearsal.batches[index];
    if (batch.turn == Turn::Pending || !rehearsal.outcomes[index].obstacle) continue;
    const auto workload = scene.workload_of(batch.sample());
    const auto [first, last] = revisions.equal_range(workload);
    const bool outdated = std::any_of(
        first, last, [&](const auto& entry) { return !asks_the_same(*entry.second, batch.sample().needs); });
    if (outdated) {
      updating.add(scene, batch);
    } else {
      stranded[workload].push_back(index);
    }
  }
  if (!updating.workloads.empty()) {
    risks.push_back(updating.risk(
        risk_names::placement_unknown, Severity::Warning,
        fmt::format(
            "only the newer pods of {} will fit, and those are Pending. It is checked again once they run.",
            updating.some_workloads()),
        ""));
  }
  for (const auto& [workload, indices] : stranded) {
    const auto turn_at = [&](std::size_t index) { return rehearsal.batches[index].turn; };
    const auto worst = std::ranges::min(indices, {}, turn_at);
    const bool waits = turn_at(worst) == Turn::InPlace;
    Concerned concerned;
    for (const auto index : indices) {
      if (waits || turn_at(index) != Turn::InPlace) concerned.add(scene, rehearsal.batches[index]);
    }
    auto [cause, remedy] =
        explain_obstacle(scene, rehearsal, rehearsal.batches[worst], *rehearsal.outcomes[worst].obstacle);
    const auto* fate = waits                               ? "would have to wait until its node is back"
                       : rehearsal.unlucky.contains(worst) ? "would probably have nowhere to go"
                                                           : "would have nowhere to go";
    risks.push_back(concerned.risk(risk_names::nowhere_to_go, waits ? Severity::Warning : Severity::Blocker,
                                   fmt::format("{} {}: {}.", workload, fate, cause), std::move(remedy)));
  }
}

void add_tight_fit(const Scene& scene, const Rehearsal& rehearsal, std::vector<Risk>& risks) {
  Concerned concerned;
  for (const auto index : rehearsal.unlucky) {
    if (!rehearsal.outcomes[index].obstacle) concerned.add(scene, rehearsal.batches[index]);
  }
  if (concerned.workloads.empty()) return;
  risks.push_back(concerned.risk(risk_names::placement_unknown, Severity::Warning,
                                 fmt::format("pods of {} fit only if no others take their room first, which "
                                             "depends on the order of the evictions.",
                                             concerned.some_workloads()),
                                 "Add a node or use larger ones, to be sure."));
}

// Each workload, with each architecture that it is known to work on.
std::set<std::pair<std::string, std::string>> proven_architectures(const Scene& scene) {
  std::set<std::pair<std::string, std::string>> proven;
  OnceForTwins workload_of(scene, [&](const Pod& pod) { return scene.workload_of(pod); });
  for (const auto& pod : scene.workloads.pods) {
    const auto& station = scene.station_of(pod);
    if (pod.ready && station.node != nullptr) proven.insert({workload_of(pod), station.architecture});
  }
  return proven;
}

// Those that it has to land on, and those that take the place of its own: pods are drawn to empty nodes.
std::set<std::string> other_architectures(const Rehearsal& rehearsal, std::size_t index,
                                          const std::set<std::string>& outgoing) {
  const auto& batch = rehearsal.batches[index];
  std::set<std::string> others;
  if (batch.rules().architecture.empty()) return others;
  std::ranges::set_difference(batch.reach().planned_architectures, outgoing,
                              std::inserter(others, others.end()));
  for (const auto site : rehearsal.outcomes[index].landings) {
    if (!batch.reach().has(Reach::Doubtful, site))
      others.insert(architecture_of(rehearsal.sites[site].labels));
  }
  others.erase("");
  others.erase(batch.rules().architecture);
  return others;
}

void add_architecture_changes(const Scene& scene, const Rehearsal& rehearsal, std::vector<Risk>& risks) {
  std::set<std::string> outgoing;
  for (const auto& name : scene.leaving) {
    if (const auto& station = scene.station(name); station.node != nullptr)
      outgoing.insert(station.architecture);
  }
  std::optional<std::set<std::pair<std::string, std::string>>> proven;
  std::map<std::pair<std::string, std::string>, Concerned> changes;
  for (std::size_t index = 0; index < rehearsal.batches.size(); ++index) {
    const auto& batch = rehearsal.batches[index];
    for (const auto& other : other_architectures(rehearsal, index, outgoing)) {
      if (!proven) proven = proven_architectures(scene);
      if (!proven->contains({scene.workload_of(batch.sample()), other}))
        changes[{batch.rules().architecture, other}].add(scene, batch);
    }
  }
  for (const auto& [change, concerned] : changes) {
    const auto& [from, to] = change;
    risks.push_back(concerned.risk(
        risk_names::architecture_change, Severity::Blocker,
        fmt::format("pods of {} would move from {} to {} nodes, where their images may not run.",
                    concerned.some_workloads(), from, to),
        fmt::format("Make sure that the images are built for {}, or keep {} nodes and select them by {}.", to,
                    from, keys::architecture)));
  }
}

// What the site may or may not get, if the batch needs it there.
std::string doubt_on_landing(const Batch& batch, const Site& site) {
  for (const auto& term : batch.sample().needs.affinity) {
    if (site.unknown_labels.contains(term.topology_key)) return "the label " + term.topology_key;
  }
  for (const auto& constraint : batch.sample().needs.spread) {
    if (site.unknown_labels.contains(constraint.topology_key)) return "the label " + constraint.topology_key;
  }
  return doubt_about(batch.rules(), site);
}

void add_doubts(const Scene& scene, const Rehearsal& rehearsal, std::vector<Risk>& risks) {
  std::map<std::string, Concerned> unsized;  // By pool.
  std::map<std::string, Concerned> hoped_for;
  for (std::size_t index = 0; index < rehearsal.batches.size(); ++index) {
    const auto& batch = rehearsal.batches[index];
    if (batch.turn == Turn::Pending) continue;
    std::set<Concerned*> doubts;
    for (const auto landing : rehearsal.outcomes[index].landings) {
      const auto& site = rehearsal.sites[landing];
      if (site.planned && !site.allocatable) doubts.insert(&unsized[site.pool]);
      if (!batch.depends_on_others() && batch.reach().has(Reach::Certain, landing)) continue;
      if (const auto doubt = doubt_on_landing(batch, site); !doubt.empty()) doubts.insert(&hoped_for[doubt]);
    }
    for (auto* concerned : doubts) concerned->add(scene, batch);
  }
  constexpr const char* later = "It is checked again once the nodes exist.";
  for (const auto& [pool, concerned] : unsized) {
    risks.push_back(concerned.risk(
        risk_names::placement_unknown, Severity::Warning,
        fmt::format("the size of the new nodes of pool {} is not known, so pods are taken to fit on them. {}",
                    pool, later),
        ""));
  }
  for (const auto& [doubt, concerned] : hoped_for) {
    risks.push_back(
        concerned.risk(risk_names::placement_unknown, Severity::Warning,
                       fmt::format("pods of {} need {}, which the new nodes may or may not get. {}",
                                   concerned.some_workloads(), doubt, later),
                       ""));
  }
}

}  // namespace

std::vector<Risk> placement_risks(const Scene& scene, const std::vector<Site>& sites) {
  std::vector<Risk> risks;
  if (scene.moving.empty()) return risks;
  const Rehearsal rehearsal(scene, sites);
  add_stranded(scene, rehearsal, risks);
  add_architecture_changes(scene, rehearsal, risks);
  add_tight_fit(scene, rehearsal, risks);
  add_doubts(scene, rehearsal, risks);
  return risks;
}

}  // namespace repool::diff
