#include "apply/status/approval.hpp"

#include <fmt/format.h>

#include "apply/status/conditions.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

// Empty if there is no cause.
std::string why_not_approvable(const CanaryRecord& canary, bool retry) {
  if (canary.stage == CanaryStage::Returning) return "has halted, and its pods are still moving back";
  if (retry) return canary.stage == CanaryStage::Halted ? "" : "has not halted, so there is nothing to retry";
  if (canary.stage == CanaryStage::Halted)
    return "has halted. Revert its commit, or try it again with --retry";
  if (!canary.approved_by.empty()) return "is already approved, by " + printable(canary.approved_by);
  if (canary.stage == CanaryStage::Passed) return "has passed, and needs no approval";
  return canary.stage == CanaryStage::AwaitingApproval ? "" : "has not finished its soak";
}

ClusterRecord approvable_record(StatusStore& store, const Approval& approval) {
  const auto records = store.read();
  const auto* record = find_record(records, approval.cluster);
  const auto cluster = printable(approval.cluster);
  if (record == nullptr) throw Error(fmt::format("cluster {} has no status", cluster));
  if (!record->rollout || !record->rollout->canary)
    throw Error(fmt::format("cluster {} has no canary", cluster));
  if (const auto cause = why_not_approvable(*record->rollout->canary, approval.retry); !cause.empty())
    throw Error(fmt::format("the canary of cluster {} {}", cluster, cause));
  return *record;
}

}  // namespace

std::variant<ClusterRecord, LeaseHolder> approve(StatusStore& store, const Approval& approval, Time now) {
  // First without the lease, which a run holds all through a soak.
  approvable_record(store, approval);
  auto attempt = store.acquire(approval.cluster);
  if (const auto* holder = std::get_if<LeaseHolder>(&attempt)) return *holder;
  const auto stored = approvable_record(store, approval);
  auto record = stored;
  if (approval.retry) {
    record.rollout->canary.reset();
  } else {
    record.rollout->canary->approved_by = approval.by;
  }
  std::erase_if(record.waits, [](const Wait& wait) {
    return wait.reason == wait_reasons::approval || wait.reason == wait_reasons::halted;
  });
  record.message = fmt::format("{} {} the canary of commit {:.7}", approval.by,
                               approval.retry ? "asked for a retry of" : "approved", record.rollout->commit);
  const SourceRevision source{.commit = record.observed_commit,
                              .path = record.source_path,
                              .sandbox = record.sandbox,
                              .branch = record.source_branch};
  complete_record(record, &stored, source, now);
  std::get<std::unique_ptr<Lease>>(attempt)->write(record, commit_message(record, source, {record.message}));
  return record;
}

}  // namespace repool::apply
