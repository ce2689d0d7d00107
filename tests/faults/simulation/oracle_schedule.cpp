// The promises about windows and `suspend`.
#include <algorithm>

#include "tests/faults/simulation/oracle.hpp"

namespace repool::test {
namespace {

DestroyRules rules_of(const Suspect& run) {
  if (run.spec() != nullptr) return {run.spec()->policy.suspended, run.spec()->policy.windows};
  const auto& rules = run.desired.destroy_rules;
  return rules.empty() ? DestroyRules() : rules.begin()->second;
}

// A schedule's windows are in UTC, and it ends on the day on which it begins.
bool is_closed_throughout(const Windows& windows, Time from, Time until) {
  return !windows.empty() && std::ranges::none_of(windows, [&](const Window& window) {
    const Time opens = std::chrono::floor<std::chrono::days>(from) + window.start;
    return opens <= until && from < opens + window.length;
  });
}

std::optional<Time> drain_mark(const Node& node) {
  const auto& annotations = node.metadata.annotations;
  return annotations.contains(keys::drain_started) ? parse_time(annotations.at(keys::drain_started))
                                                   : std::nullopt;
}

Node without_drain_clock(Node node) {
  node.resource_version.clear();
  node.metadata.annotations.erase(keys::drain_started);
  if (!node.unschedulable) node.metadata.annotations.erase(keys::cordoned);
  return node;
}

}  // namespace

// So that no repair can be what a run is doing to it.
bool Oracle::has_long_worked(const Suspect& run, const std::string& name) const {
  const auto* node = find_node(name);
  return node != nullptr && node->readiness == Readiness::Ready && is_alive(name) &&
         node->readiness_since + longest_lag + 1s < run.looked_at &&
         (made_.at(name).identity.role != Role::Control || world_.cloud.etcd().find(name) != nullptr);
}

void Oracle::judge_schedule(const Suspect& run, const PortCall& call) {
  const auto rules = rules_of(run);
  object_unless(!rules.suspended || call.is({"write", "update-node", "finish", "settled", "write-passage",
                                             "delete-passage", "reinstate", "undo-surge"}),
                "S32: something is changed under suspend");
  if (!is_closed_throughout(rules.windows, run.looked_at, world_.now())) return;
  if (run.spec() == nullptr) {
    const auto* record = find_record(world_.store.records, "prod");
    return object_unless(call.verb != "destroy" || (record != nullptr && record->dismantled),
                         "S31: a cluster is destroyed outside a window");
  }
  if (!has_api() || !call.is({"evict", "surge", "upgrade", "upgrade-etcd", "reboot", "withdraw",
                              "remove-member", "destroy"}))
    return;
  const auto& pods = world_.api().pods;
  const auto& name = pods.contains(call.subject) ? pods.at(call.subject).node : call.subject;
  if (!has_long_worked(run, name) || world_.cloud.host(name).upgrading) return;
  const auto began = drain_mark(*find_node(name));
  object_unless(began && run.looked_at < *began + run.spec()->policy.drain.timeout,
                "S31: a node is disrupted long after its window");
  ++overruns;
}

void Oracle::judge_scheduled_edit(const Suspect& run, const Node& before, const Node& after) {
  const auto rules = rules_of(run);
  require(
      !rules.suspended || (without_drain_clock(before) == without_drain_clock(after) && !drain_mark(after)),
      "S32: a Node is changed under suspend", before.name);
  const bool is_closed = is_closed_throughout(rules.windows, run.looked_at, world_.now());
  if ((rules.suspended || is_closed) && drain_mark(before) && !drain_mark(after)) ++pauses;
  const bool begins =
      (after.unschedulable && !before.unschedulable) || (drain_mark(after) && !drain_mark(before));
  require(!begins || !is_closed || !has_long_worked(run, before.name), "S31: a drain begins outside a window",
          before.name);
}

}  // namespace repool::test
