#include "tests/support/fakes/one_run.hpp"

#include "apply/reconcile/cluster_reconciler.hpp"

namespace repool::test {

RunOutcome one_run(const apply::ClusterAccess& access, const apply::ReconcileRequest& request,
                   const Recorded& recorded) {
  const auto& source_revision = request.source_revision;
  const auto seen =
      apply::survey(access, request.desired, recorded, apply::target_of(source_revision)).observed;
  const auto ruling = apply::rule_on(request.desired, source_revision, recorded, seen);
  RunOutcome outcome;
  for (const auto& [name, risks] : ruling.refusals) {
    outcome.records[name] = apply::record_refusal(access.ports_of(name), source_revision, name,
                                                  find_record(recorded, name), risks);
  }
  for (const auto& name : ruling.going_ahead) {
    auto result = apply::reconcile_cluster(access.ports_of(name), request, name, find_record(recorded, name));
    if (result.record) outcome.records[name] = std::move(*result.record);
    if (result.destroyed) outcome.destroyed.insert(name);
    outcome.superseded |= result.superseded;
    outcome.unfinished |= !result.finished;
  }
  return outcome;
}

}  // namespace repool::test
