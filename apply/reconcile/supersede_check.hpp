// A run may wait for hours, and must not then carry out a commit that has since been reverted.
#pragma once

#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

class SupersedeCheck {
 public:
  SupersedeCheck(const ReconcileRequest& request, Clock& clock) : request_(request), clock_(clock) {}

  // Asks the remote whenever work resumes after a wait, and otherwise now and then.
  bool check(bool busy);
  void ask_next_time() { asked_at_ = Time{}; }
  // Also if the run has been recalled.
  bool has_moved() const { return moved_ || request_.is_recalled(); }
  // Whether no step has been ready for longer than the gaps within a rollout usually are.
  bool has_rested() const { return !was_busy_ && clock_.now() >= busy_at_ + 15s; }

 private:
  const ReconcileRequest& request_;
  Clock& clock_;
  Time asked_at_ = clock_.now();
  Time busy_at_;
  bool was_busy_ = false;
  bool moved_ = false;
};

}  // namespace repool::apply
