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
struct Affected {
  std::set<std::string> workloads;
  std::set<std::string> nodes;

  void add(const ClusterSnapshot& snapshot, const PodBatch& batch) {
    workloads.insert(snapshot.workload_of(batch.sample()));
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

// By workload: what its Pending pods ask, if they will fit. A workload that was fixed to suit the new nodes
// cannot replace its old pods before those exist.
std::multimap<std::string, const PodNeeds*> pending_revisions(const ClusterSnapshot& snapshot,
                                                              const Simulation& simulation) {
  std::multimap<std::string, const PodNeeds*> revisions;
  for (std::size_t index = 0; index < simulation.batches.size(); ++index) {
    const auto& pod = simulation.batches[index].sample();
    if (simulation.batches[index].priority == Priority::Pending && !simulation.outcomes[index].fit_error &&
        snapshot.controller_of(pod) != nullptr)
      revisions.emplace(snapshot.workload_of(pod), &pod.needs);
  }
  return revisions;
}

void add_stranded(const ClusterSnapshot& snapshot, const Simulation& simulation, std::vector<Risk>& risks) {
  const auto revisions = pending_revisions(snapshot, simulation);
  Affected updating;
  std::map<std::string, std::vector<std::size_t>> stranded;
  for (std::size_t index = 0; index < simulation.batches.size(); ++index) {
    const auto& batch = simulation.batches[index];
    if (batch.priority == Priority::Pending || !simulation.outcomes[index].fit_error) continue;
    const auto workload = snapshot.workload_of(batch.sample());
    const auto [first, last] = revisions.equal_range(workload);
    const bool outdated = std::any_of(
        first, last, [&](const auto& entry) { return !asks_the_same(*entry.second, batch.sample().needs); });
    if (outdated) {
      updating.add(snapshot, batch);
    } else {
      stranded[workload].push_back(index);
    }
  }
  if (!updating.workloads.empty()) {
    risks.push_back(updating.risk(
        risk_name("PlacementUnknown"), Severity::Warning,
        fmt::format(
            "only the newer pods of {} will fit, and those are Pending. It is checked again once they run.",
            updating.some_workloads()),
        ""));
  }
  for (const auto& [workload, indices] : stranded) {
    const auto turn_at = [&](std::size_t index) { return simulation.batches[index].priority; };
    const auto worst = std::ranges::min(indices, {}, turn_at);
    const bool waits = turn_at(worst) == Priority::InPlace;
    Affected affected;
    for (const auto index : indices) {
      if (waits || turn_at(index) != Priority::InPlace) affected.add(snapshot, simulation.batches[index]);
    }
    auto [cause, remedy] = explain_obstacle(snapshot, simulation, simulation.batches[worst],
                                            *simulation.outcomes[worst].fit_error);
    const auto* fate = waits                                ? "would have to wait until its node is back"
                       : simulation.unlucky.contains(worst) ? "would probably have nowhere to go"
                                                            : "would have nowhere to go";
    risks.push_back(affected.risk(risk_name("NowhereToGo"), waits ? Severity::Warning : Severity::Blocker,
                                  fmt::format("{} {}: {}.", workload, fate, cause), std::move(remedy)));
  }
}

void add_tight_fit(const ClusterSnapshot& snapshot, const Simulation& simulation, std::vector<Risk>& risks) {
  Affected affected;
  for (const auto index : simulation.unlucky) {
    if (!simulation.outcomes[index].fit_error) affected.add(snapshot, simulation.batches[index]);
  }
  if (affected.workloads.empty()) return;
  risks.push_back(affected.risk(risk_name("PlacementUnknown"), Severity::Warning,
                                fmt::format("pods of {} fit only if no others take their room first, which "
                                            "depends on the order of the evictions.",
                                            affected.some_workloads()),
                                "Add a node or use larger ones, to be sure."));
}

// Each workload, with each architecture that it is known to work on.
std::set<std::pair<std::string, std::string>> proven_architectures(const ClusterSnapshot& snapshot) {
  std::set<std::pair<std::string, std::string>> proven;
  OncePerClass workload_of(snapshot, [&](const Pod& pod) { return snapshot.workload_of(pod); });
  for (const auto& pod : snapshot.workloads.pods) {
    const auto& node_info = snapshot.node_info_of(pod);
    if (pod.ready && node_info.node != nullptr) proven.insert({workload_of(pod), node_info.architecture});
  }
  return proven;
}

// Those that it has to land on, and those that take the place of its own: pods are drawn to empty nodes.
std::set<std::string> other_architectures(const Simulation& simulation, std::size_t index,
                                          const std::set<std::string>& outgoing) {
  const auto& batch = simulation.batches[index];
  std::set<std::string> others;
  if (batch.rules().architecture.empty()) return others;
  std::ranges::set_difference(batch.feasible().planned_architectures, outgoing,
                              std::inserter(others, others.end()));
  for (const auto candidate : simulation.outcomes[index].landings) {
    if (!batch.feasible().has(FeasibleNodes::Doubtful, candidate))
      others.insert(architecture_of(simulation.candidates[candidate].labels));
  }
  others.erase("");
  others.erase(batch.rules().architecture);
  return others;
}

void add_architecture_changes(const ClusterSnapshot& snapshot, const Simulation& simulation,
                              std::vector<Risk>& risks) {
  std::set<std::string> outgoing;
  for (const auto& name : snapshot.leaving) {
    if (const auto& node_info = snapshot.node_info(name); node_info.node != nullptr)
      outgoing.insert(node_info.architecture);
  }
  std::optional<std::set<std::pair<std::string, std::string>>> proven;
  std::map<std::pair<std::string, std::string>, Affected> changes;
  for (std::size_t index = 0; index < simulation.batches.size(); ++index) {
    const auto& batch = simulation.batches[index];
    for (const auto& other : other_architectures(simulation, index, outgoing)) {
      if (!proven) proven = proven_architectures(snapshot);
      if (!proven->contains({snapshot.workload_of(batch.sample()), other}))
        changes[{batch.rules().architecture, other}].add(snapshot, batch);
    }
  }
  for (const auto& [change, affected] : changes) {
    const auto& [from, to] = change;
    risks.push_back(affected.risk(
        risk_name("ArchitectureChange"), Severity::Blocker,
        fmt::format("pods of {} would move from {} to {} nodes, where their images may not run.",
                    affected.some_workloads(), from, to),
        fmt::format("Make sure that the images are built for {}, or keep {} nodes and select them by {}.", to,
                    from, keys::architecture)));
  }
}

// What the candidate may or may not get, if the batch needs it there.
std::string doubt_on_landing(const PodBatch& batch, const CandidateNode& candidate) {
  for (const auto& term : batch.sample().needs.affinity) {
    if (candidate.unknown_labels.contains(term.topology_key)) return "the label " + term.topology_key;
  }
  for (const auto& constraint : batch.sample().needs.spread) {
    if (candidate.unknown_labels.contains(constraint.topology_key))
      return "the label " + constraint.topology_key;
  }
  return doubt_about(batch.rules(), candidate);
}

void add_doubts(const ClusterSnapshot& snapshot, const Simulation& simulation, std::vector<Risk>& risks) {
  std::map<std::string, Affected> unsized;  // By pool.
  std::map<std::string, Affected> hoped_for;
  for (std::size_t index = 0; index < simulation.batches.size(); ++index) {
    const auto& batch = simulation.batches[index];
    if (batch.priority == Priority::Pending) continue;
    std::set<Affected*> doubts;
    for (const auto landing : simulation.outcomes[index].landings) {
      const auto& candidate = simulation.candidates[landing];
      if (candidate.planned && !candidate.allocatable) doubts.insert(&unsized[candidate.pool]);
      if (!batch.depends_on_others() && batch.feasible().has(FeasibleNodes::Certain, landing)) continue;
      if (const auto doubt = doubt_on_landing(batch, candidate); !doubt.empty())
        doubts.insert(&hoped_for[doubt]);
    }
    for (auto* affected : doubts) affected->add(snapshot, batch);
  }
  constexpr const char* later = "It is checked again once the nodes exist.";
  for (const auto& [pool, affected] : unsized) {
    risks.push_back(affected.risk(
        risk_name("PlacementUnknown"), Severity::Warning,
        fmt::format(
            "the size of the new nodes of pool {} is not known, so pods are assumed to fit on them. {}", pool,
            later),
        ""));
  }
  for (const auto& [doubt, affected] : hoped_for) {
    risks.push_back(
        affected.risk(risk_name("PlacementUnknown"), Severity::Warning,
                      fmt::format("pods of {} need {}, which the new nodes may or may not get. {}",
                                  affected.some_workloads(), doubt, later),
                      ""));
  }
}

}  // namespace

std::vector<Risk> placement_risks(const ClusterSnapshot& snapshot,
                                  const std::vector<CandidateNode>& candidates) {
  std::vector<Risk> risks;
  if (snapshot.moving.empty()) return risks;
  const Simulation simulation(snapshot, candidates);
  add_stranded(snapshot, simulation, risks);
  add_architecture_changes(snapshot, simulation, risks);
  add_tight_fit(snapshot, simulation, risks);
  add_doubts(snapshot, simulation, risks);
  return risks;
}

}  // namespace repool::diff
