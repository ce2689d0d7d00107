#include "providers/opentofu/batcher.hpp"

#include <utility>

namespace repool::opentofu {
namespace {

// A batch is closed once no call has come for this long.
constexpr Duration lull = 250ms;

}  // namespace

providers::Server Batcher::submit(Request request) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(&request);
  changed_.notify_all();
  changed_.wait(lock, [&] { return request.done || !serving_; });
  if (!request.done) serve_waiting(lock);
  if (request.failure) std::rethrow_exception(request.failure);
  return request.server;
}

void Batcher::serve_waiting(std::unique_lock<std::mutex>& lock) {
  serving_ = true;
  for (std::size_t seen = 0; seen != waiting_.size();) {
    seen = waiting_.size();
    changed_.wait_for(lock, lull, [&] { return seen != waiting_.size(); });
  }
  const auto batch = std::exchange(waiting_, {});
  lock.unlock();
  try {
    serve_(batch);
  } catch (...) {
    for (auto* request : batch) request->failure = std::current_exception();
  }
  lock.lock();
  for (auto* request : batch) request->done = true;
  serving_ = false;
  changed_.notify_all();
}

}  // namespace repool::opentofu
