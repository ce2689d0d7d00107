// Runs a job for each key that is due, on a few threads.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "sandbox/store/waiting.hpp"

namespace repool::sandbox {

// A key that is added again before its turn runs once, at the earlier time, and never on two threads at once.
// A job that throws is tried again a little later.
class WorkQueue {
 public:
  using Job = std::function<void(const std::string& key)>;

  WorkQueue(int threads, Job job);
  ~WorkQueue();

  void add(const std::string& key, Duration delay = 0ms);

 private:
  void work();
  void attempt(const std::string& key);

  Job job_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Steady::time_point> due_;
  std::set<std::pair<Steady::time_point, std::string>> line_;  // The keys of `due_` that are not in `busy_`.
  std::set<std::string> busy_;
  bool ending_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace repool::sandbox
