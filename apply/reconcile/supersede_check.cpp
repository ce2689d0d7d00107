#include "apply/reconcile/supersede_check.hpp"

namespace repool::apply {

bool SupersedeCheck::check(bool busy) {
  // A resident run is recalled when a commit comes.
  const Duration idle_pause = request_.resident ? Duration(1h) : 10s;
  const bool due = (busy && !was_busy_) || clock_.now() >= asked_at_ + (busy ? 2s : idle_pause);
  if (due && !has_moved() && !clock_.stop_requested()) {
    moved_ = request_.source_has_moved();
    asked_at_ = clock_.now();
  }
  if (busy || was_busy_) busy_at_ = clock_.now();
  was_busy_ = busy;
  return has_moved();
}

}  // namespace repool::apply
