#include "apply/dispatch/task_runner.hpp"

#include <utility>

namespace repool::apply {

void Errands::start(std::function<Sequel()> work, std::function<void(const std::exception_ptr&)> on_failure) {
  crew_.start([this, work = std::move(work), on_failure = std::move(on_failure)]() mutable {
    Sequel sequel;
    try {
      sequel = work();
    } catch (const std::exception&) {
      sequel = [on_failure, failure = std::current_exception()] { on_failure(failure); };
    }
    work = nullptr;
    const std::lock_guard lock(mutex_);
    sequels_.push_back(std::move(sequel));
  });
  ++open_;
}

void Errands::discard(std::shared_ptr<const void> thing) {
  if (thing) start([thing = std::move(thing)] { return Sequel([] {}); }, {});
}

void Errands::collect() {
  std::vector<Sequel> due;
  {
    const std::lock_guard lock(mutex_);
    due.swap(sequels_);
  }
  open_ -= due.size();
  for (const auto& sequel : due) sequel();
}

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace repool::apply
