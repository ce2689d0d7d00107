// Keeps one cluster's servers and kubelets running, on a thread of its own.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "sandbox/fleet.hpp"
#include "sandbox/servers.hpp"

namespace repool::sandbox {

class ControlPlane {
 public:
  ControlPlane(const Runtime& runtime, const Fleet& fleet, std::filesystem::path folder, Access access);

  const std::filesystem::path& folder() const { return folder_; }
  // Returns at once if it is running. Throws, quoting a log, if it keeps failing to start.
  Api await_ready(const std::stop_token& stop);
  // When this returns, its programs are gone.
  void stop();

 private:
  void run(const Runtime& runtime, const Fleet& fleet, const std::stop_token& stop);
  void publish(const Api& api);
  void publish_failure(const std::string& message);
  // False if it is to stop.
  bool rest(Duration pause, const std::stop_token& stop);

  const std::filesystem::path folder_;
  const Access first_access_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Api> ready_;
  int failures_ = 0;
  std::string last_failure_;
  int waiters_ = 0;
  bool stopped_ = false;

  std::jthread thread_;
};

}  // namespace repool::sandbox
