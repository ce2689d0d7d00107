#include "tests/support/fakes/one_run.hpp"

#include "apply/reconcile/cluster_reconciler.hpp"

namespace repool::test {

RunOutcome one_run(const apply::Fleet& fleet, const apply::Assignment& assignment, const Recorded& recorded) {
  const auto& origin = assignment.origin;
  const auto seen = apply::survey(fleet, assignment.desired, recorded, apply::target_of(origin)).observed;
  const auto ruling = apply::rule_on(assignment.desired, origin, recorded, seen);
  RunOutcome outcome;
  for (const auto& [name, risks] : ruling.refusals) {
    outcome.records[name] =
        apply::record_refusal(fleet.ports_of(name), origin, name, find_record(recorded, name), risks);
  }
  for (const auto& name : ruling.going_ahead) {
    auto result =
        apply::reconcile_cluster(fleet.ports_of(name), assignment, name, find_record(recorded, name));
    if (result.record) outcome.records[name] = std::move(*result.record);
    if (result.destroyed) outcome.destroyed.insert(name);
    outcome.superseded |= result.superseded;
    outcome.unfinished |= !result.finished;
  }
  return outcome;
}

}  // namespace repool::test
