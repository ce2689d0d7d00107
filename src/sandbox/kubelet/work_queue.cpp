#include "sandbox/kubelet/work_queue.hpp"

#include <fmt/format.h>

#include "support/log.hpp"

namespace repool::sandbox {

WorkQueue::WorkQueue(int threads, Job job) : job_(std::move(job)) {
  for (int count = 0; count < threads; ++count) threads_.emplace_back([this] { work(); });
}

WorkQueue::~WorkQueue() {
  const std::lock_guard lock(mutex_);
  ending_ = true;
  changed_.notify_all();
}

void WorkQueue::add(const std::string& key, Duration delay) {
  const Steady::time_point when = Steady::now() + delay;
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = due_.try_emplace(key, when);
  if (!added && entry->second <= when) return;
  line_.erase({entry->second, key});
  entry->second = when;
  if (busy_.contains(key)) return;
  line_.emplace(when, key);
  changed_.notify_all();
}

void WorkQueue::work() {
  std::unique_lock lock(mutex_);
  while (!ending_) {
    const auto next = line_.empty() ? Steady::now() + 1h : line_.begin()->first;
    if (next > Steady::now()) {
      changed_.wait_until(lock, next);
      continue;
    }
    const auto key = line_.extract(line_.begin()).value().second;
    due_.erase(key);
    busy_.insert(key);
    lock.unlock();
    attempt(key);
    lock.lock();
    busy_.erase(key);
    if (due_.contains(key)) {
      line_.emplace(due_.at(key), key);
      changed_.notify_all();
    }
  }
}

void WorkQueue::attempt(const std::string& key) {
  try {
    job_(key);
  } catch (const std::exception& error) {
    log::warning(fmt::format("{}: {}", key, error.what()));
    add(key, 2s);
  }
}

}  // namespace repool::sandbox
