#include "apply/status/conditions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "apply/status/network_policies.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

template <typename Predicate>
std::vector<std::string> nodes_where(const ClusterRecord& record, Predicate predicate) {
  std::vector<std::string> names;
  for (const auto& node : record.nodes) {
    if (predicate(node)) names.push_back(node.identity.name);
  }
  return names;
}

Condition accepted(const ClusterRecord& record) {
  const auto blocker = std::ranges::find(record.risks, Severity::Blocker, &Risk::severity);
  if (blocker == record.risks.end()) return {"Accepted", true, "Valid", "the commit may be applied"};
  return {"Accepted", false, blocker->name, blocker->message};
}

Condition converged(const ClusterRecord& record) {
  if (const auto* stop = find_stop(record.waits)) return {"Converged", false, stop->reason, stop->message};
  return {"Converged", record.phase == Phase::Converged, to_string(record.phase), record.message};
}

Condition nodes_ready(const ClusterRecord& record) {
  const auto unready =
      nodes_where(record, [](const NodeRecord& node) { return !node.ready && !node.outgoing; });
  if (record.nodes.empty()) return {"NodesReady", false, "NoNodes", "it has no nodes"};
  if (unready.empty()) return {"NodesReady", true, "AllReady", "all wanted nodes are Ready"};
  return {"NodesReady", false, "NotReady", "not Ready: " + list_some(unready)};
}

Condition locked(const ClusterRecord& record) {
  const auto names = nodes_where(record, [](const NodeRecord& node) { return node.locked; });
  if (names.empty()) return {"Locked", false, "NoLocks", "no node is locked"};
  return {"Locked", true, "UpgradeLock", "locked: " + list_some(names)};
}

ClusterRecord without_pod_warnings(ClusterRecord record) {
  static constexpr std::array about_pods{
      risk_name("BudgetNeverAllows"),  risk_name("BudgetsOverlap"),     risk_name("UnmanagedPod"),
      risk_name("NowhereToGo"),        risk_name("ArchitectureChange"), risk_name("StatefulWithoutBudget"),
      risk_name("SingleReplica"),      risk_name("ReplicasOnOneNode"),  risk_name("EmptyDirData"),
      risk_name("ZeroGracePeriod"),    risk_name("LongGracePeriod"),    risk_name("PlacementUnknown"),
      risk_name("HostPathLeftBehind"), risk_name("WaitsForJob"),        risk_name("DoNotDisruptIgnored"),
      risk_name("WebhookBlocksItself")};
  std::erase_if(record.risks, [](const Risk& risk) {
    return risk.severity == Severity::Warning && std::ranges::count(about_pods, risk.name) > 0;
  });
  return record;
}

}  // namespace

void date_waits(std::vector<Wait>& waits, const ClusterRecord* stored, const ClusterRecord& current,
                Time now) {
  std::map<std::pair<std::string_view, std::string_view>, Time> earlier;
  for (const auto* record : {stored, &current}) {
    if (record == nullptr) continue;
    for (const auto& wait : record->waits) {
      if (wait.since) earlier.try_emplace({wait.node, wait.reason}, *wait.since);
    }
  }
  for (auto& wait : waits) {
    const auto known = earlier.find({wait.node, wait.reason});
    wait.since = known == earlier.end() ? Time(std::chrono::floor<std::chrono::seconds>(now)) : known->second;
  }
}

bool says_the_same(const ClusterRecord& stored, const ClusterRecord& current) {
  if (stored.risks == current.risks) return stored == current;
  // The findings are all that the mode Preflight is for.
  return current.updates.empty() && without_pod_warnings(stored) == without_pod_warnings(current);
}

void complete_record(ClusterRecord& record, const ClusterRecord* stored,
                     const SourceRevision& source_revision, Time now) {
  record.observed_commit = source_revision.commit;
  // Otherwise only an accepted commit changes whose it is.
  if (record.source_path.empty() || !diff::has_owner(record)) {
    record.source_path = source_revision.path;
    record.source_branch = source_revision.branch;
  }
  record.sandbox = source_revision.sandbox;
  if (std::ranges::count(record.waits, wait_reasons::outside_window, &Wait::reason) == 0)
    record.next_window.reset();
  std::vector conditions{accepted(record), converged(record), nodes_ready(record), locked(record)};
  // It comes from an observation, and stands until the next.
  const auto policies = std::ranges::find(record.conditions, network_policies_condition, &Condition::type);
  if (policies != record.conditions.end()) conditions.push_back(*policies);
  const auto earlier = stored == nullptr ? std::vector<Condition>() : stored->conditions;
  for (auto& condition : conditions) {
    const auto old = std::ranges::find(earlier, condition.type, &Condition::type);
    const bool unchanged = old != earlier.end() && old->status == condition.status;
    condition.last_transition =
        unchanged ? old->last_transition : std::chrono::floor<std::chrono::seconds>(now);
  }
  record.conditions = std::move(conditions);
}

std::string remaining_steps(const ClusterPlan& plan) {
  std::vector<std::string> parts;
  for (const auto& [action, verb] :
       {std::pair{Action::CreateNode, "create"}, std::pair{Action::UpgradeNode, "upgrade"},
        std::pair{Action::UpdateNode, "update"}, std::pair{Action::RemoveNode, "remove"}}) {
    const auto count = count_steps(plan, action);
    if (count > 0) parts.push_back(fmt::format("{} to {}", counted(count, "node"), verb));
  }
  for (auto& part : count_cluster_steps(plan.cluster_steps)) parts.push_back(std::move(part));
  return parts.empty() ? "no step is left" : join(parts, ", ");
}

std::string checked_message(const ClusterPlan& plan) {
  const auto blockers = std::ranges::count(plan.risks, Severity::Blocker, &Risk::severity);
  return blockers == 0 ? "checked only: " + remaining_steps(plan)
                       : fmt::format("checked only: {} would refuse it",
                                     counted(static_cast<std::size_t>(blockers), "blocker"));
}

namespace {

// The next record replaces these, so only the log can tell later why a commit was refused or had to wait.
std::string hold_trailers(const ClusterRecord& record) {
  constexpr std::size_t most_holds = 10;
  std::vector<std::string> holds;
  for (const auto& risk : record.risks) {
    if (risk.severity == Severity::Blocker) holds.push_back(risk.name + ": " + risk.message);
  }
  for (const auto& wait : record.waits) holds.push_back(wait.reason + ": " + wait.message);
  std::string text;
  for (std::size_t index = 0; index < std::min(holds.size(), most_holds); ++index)
    text += fmt::format("Held-By: {}\n", printable(holds[index]));
  if (holds.size() > most_holds) text += fmt::format("Held-By: and {} more\n", holds.size() - most_holds);
  return text;
}

}  // namespace

std::string commit_message(const ClusterRecord& record, const SourceRevision& source_revision,
                           const std::vector<std::string>& actions) {
  constexpr std::size_t most_actions = 1000;
  const bool destroyed = record.phase == Phase::Converged && record.nodes.empty() && record.dismantled;
  const auto outcome = destroyed ? "Destroyed" : to_string(record.phase);
  auto text = fmt::format("{}: {} at {:.7}{}\n\n{}\n", record.name, outcome, source_revision.commit,
                          source_revision.sandbox.empty() ? "" : " (sandbox)", printable(record.message));
  if (!actions.empty()) text += "\n";
  for (std::size_t index = 0; index < std::min(actions.size(), most_actions); ++index) {
    text += fmt::format("- {}\n", printable(actions[index]));
  }
  if (actions.size() > most_actions) text += fmt::format("- and {} more\n", actions.size() - most_actions);
  text += fmt::format("\nSource-Commit: {}\nSource-Subject: {}\nSource-Author: {}\n", source_revision.commit,
                      printable(source_revision.subject), printable(source_revision.author));
  for (const auto& acceptance : record.acceptances) {
    if (acceptance.commit == source_revision.commit)
      text += fmt::format("Accepted-Risk: {}{}\n", printable(acceptance.risk),
                          acceptance.forced ? " (force)" : "");
  }
  return text + hold_trailers(record) + fmt::format("Outcome: {}\n", outcome);
}

ClusterRecord record_outcome(const Ports& ports, const SourceRevision& source_revision,
                             const std::string& cluster, const ClusterRecord* stored,
                             const std::function<void(ClusterRecord&)>& amend) {
  const auto amended = [&](const ClusterRecord* base) {
    auto record = record_or_blank(base, cluster);
    record.applied_commit = diff::applied_commit_of(record);
    amend(record);
    complete_record(record, base, source_revision, ports.clock.now());
    return record;
  };
  auto record = amended(stored);
  if ((stored != nullptr && record == *stored) || !diff::may_record_refusal(source_revision, stored))
    return record;
  auto attempt = ports.status_store.acquire(cluster);
  if (const auto* holder = std::get_if<LeaseHolder>(&attempt)) {
    ports.reporter.warn(cluster,
                        fmt::format("the status is not updated, since {} holds the lease", holder->name));
    return record;
  }
  const auto records = ports.status_store.read();
  const auto* newest = find_record(records, cluster);
  record = amended(newest);
  if (!diff::may_record_refusal(source_revision, newest)) return record;
  std::get<std::unique_ptr<Lease>>(attempt)->write(record, commit_message(record, source_revision, {}));
  return record;
}

}  // namespace repool::apply
