// One cluster's record during a run, and the lease under which it is stored.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

inline constexpr Duration status_interval = 10s;

class StatusWriter {
 public:
  StatusWriter(const Ports& ports, const SourceRevision& source_revision, std::string cluster,
               const ClusterRecord* stored, std::vector<NotificationWebhook> webhooks = {});

  // The record as this run knows it, which may be ahead of the stored one. Null if there is none.
  const ClusterRecord* current() const { return current_ ? &*current_ : nullptr; }
  const ClusterRecord* stored() const { return stored_ ? &*stored_ : nullptr; }
  void set(ClusterRecord record) { current_ = std::move(record); }
  void set_phase(Phase phase, std::string message, std::vector<Wait> waits);
  void set_gates(std::vector<GateRecord> gates) { current_->gates = std::move(gates); }
  void set_moved_workloads(std::vector<std::string> uids) { current_->moved_workloads = std::move(uids); }
  void set_next_window(std::optional<Time> opens) { current_->next_window = opens; }
  // For a record that has one.
  CanaryRecord& canary() { return current_->rollout.value().canary.value(); }
  void mark_dismantled() { current_->dismantled = true; }
  // Goes into the next commit's message.
  void add_action(const std::string& what);
  bool changed_within(Duration span) const { return changed_at_ && ports_.clock.now() < *changed_at_ + span; }

  // Null until `take_lease` has succeeded. It is held until it is freed, or this is destroyed.
  Lease* lease() const { return lease_.get(); }
  // Returns who holds it instead. Either way the record is read anew, since they may have changed it.
  std::optional<LeaseHolder> take_lease();
  void free_lease() { lease_.reset(); }

  bool is_stored() const;
  // When a record that has changed should next be stored.
  Time due_at() const;
  // Both need the lease, unless there is nothing to do. The webhooks are told what has been stored.
  void store();
  void erase();
  // For a run that ends without the lease. It leaves a record that another run has changed, or is changing.
  void store_if_free();
  // Stores the phase Failed if it can, and does not throw.
  void record_failure(const std::string& message);

 private:
  std::vector<Notification> note_notifications();

  const Ports& ports_;
  const SourceRevision& source_revision_;
  std::string cluster_;
  std::vector<NotificationWebhook> webhooks_;
  std::optional<ClusterRecord> stored_;
  std::optional<ClusterRecord> current_;
  std::vector<std::string> actions_;
  Time stored_at_;
  std::optional<Time> changed_at_;
  std::unique_ptr<Lease> lease_;
};

}  // namespace repool::apply
