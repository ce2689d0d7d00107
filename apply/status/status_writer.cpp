#include "apply/status/status_writer.hpp"

#include <algorithm>

#include "apply/status/conditions.hpp"
#include "apply/status/notifications.hpp"

namespace repool::apply {

StatusWriter::StatusWriter(const Ports& ports, const SourceRevision& source_revision, std::string cluster,
                           const ClusterRecord* stored, std::vector<NotificationWebhook> webhooks)
    : ports_(ports),
      source_revision_(source_revision),
      cluster_(std::move(cluster)),
      webhooks_(std::move(webhooks)),
      stored_at_(ports.clock.now()) {
  if (stored != nullptr) current_ = stored_ = *stored;
}

void StatusWriter::set_phase(Phase phase, std::string message, std::vector<Wait> waits) {
  if (!current_) current_ = ClusterRecord{.name = cluster_};
  current_->applied_commit = diff::applied_commit_of(*current_);
  current_->phase = phase;
  current_->message = std::move(message);
  date_waits(waits, stored(), *current_, ports_.clock.now());
  current_->waits = std::move(waits);
  // A transition is one between stored records, not between passes that nobody saw.
  complete_record(*current_, stored(), source_revision_, ports_.clock.now());
  note_notifications();
}

// A record with one that is due differs from the stored one, and so gets stored.
std::vector<Notification> StatusWriter::note_notifications() {
  if (!webhooks_.empty()) return due_notifications(stored(), *current_, ports_.clock.now());
  current_->notified.clear();
  return {};
}

void StatusWriter::add_action(const std::string& what) {
  actions_.push_back(what);
  changed_at_ = ports_.clock.now();
  current_->last_change = std::chrono::floor<std::chrono::seconds>(ports_.clock.now());
}

std::optional<LeaseHolder> StatusWriter::take_lease() {
  auto attempt = ports_.status_store.acquire(cluster_);
  const auto records = ports_.status_store.read();
  const auto* record = find_record(records, cluster_);
  current_ = stored_ = record == nullptr ? std::nullopt : std::optional(*record);
  if (const auto* holder = std::get_if<LeaseHolder>(&attempt)) return *holder;
  lease_ = std::get<std::unique_ptr<Lease>>(std::move(attempt));
  return std::nullopt;
}

bool StatusWriter::is_stored() const {
  return actions_.empty() && (current_ && stored_ ? says_the_same(*stored_, *current_) : current_ == stored_);
}

Time StatusWriter::due_at() const {
  const auto is_same_stage = [](const GateRecord& old, const GateRecord& gate) {
    return old.gate == gate.gate && old.pod == gate.pod && old.stage == gate.stage && !old.answer.empty();
  };
  // A gate's answer may hold a figure that is new each time, for hours.
  const bool same_gates = stored_ && current_ && !current_->gates.empty() && actions_.empty() &&
                          stored_->phase == current_->phase &&
                          std::ranges::equal(stored_->gates, current_->gates, is_same_stage);
  return stored_at_ + (same_gates ? 1min : status_interval);
}

void StatusWriter::store() {
  if (is_stored()) return;
  const auto notifications = note_notifications();
  lease_->write(*current_, commit_message(*current_, source_revision_, actions_));
  stored_ = current_;
  stored_at_ = ports_.clock.now();
  actions_.clear();
  send_notifications(ports_, webhooks_, notifications);
}

void StatusWriter::erase() {
  if (stored_) lease_->erase(commit_message(*current_, source_revision_, actions_));
  current_ = stored_ = std::nullopt;
  actions_.clear();
}

void StatusWriter::store_if_free() {
  if (is_stored()) return;
  const auto account = current_;
  const auto base = stored_;
  if (!take_lease() && stored_ == base) {
    current_ = account;
    store();
  }
  current_ = account;
}

void StatusWriter::record_failure(const std::string& message) {
  // A refusal ends a run before anything can fail, so any blocker is an earlier commit's.
  if (current_)
    std::erase_if(current_->risks, [](const Risk& risk) { return risk.severity == Severity::Blocker; });
  set_phase(Phase::Failed, message, {});
  try {
    lease_ ? store() : store_if_free();
  } catch (const Error& error) {
    ports_.reporter.warn(cluster_, std::string("the failure is not recorded: ") + error.what());
  }
}

}  // namespace repool::apply
