#include "apply/source_watch.hpp"

namespace repool::apply {

bool SourceWatch::check(bool busy) {
  const bool due = (busy && !was_busy_) || clock_.now() >= asked_at_ + (busy ? 2s : 10s);
  if (due && !moved_ && !clock_.stop_requested()) {
    moved_ = assignment_.source_has_moved();
    asked_at_ = clock_.now();
  }
  was_busy_ = busy;
  return moved_;
}

}  // namespace repool::apply
