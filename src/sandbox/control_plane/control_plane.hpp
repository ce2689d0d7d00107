// Keeps one cluster's etcd members, servers and kubelets running.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "sandbox/control_plane/components.hpp"
#include "sandbox/control_plane/etcd_members.hpp"

namespace repool::sandbox {

class NoQuorum : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

class ControlPlane {
 public:
  ControlPlane(const Runtime& runtime, MachineStore& machine_store, std::filesystem::path folder,
               Access access);

  const std::filesystem::path& folder() const { return folder_; }
  EtcdMembers& members() { return members_; }
  // Returns at once if it is running. Throws, quoting a log, if it keeps failing to start, and NoQuorum if it
  // cannot start for that reason.
  Api await_ready(const std::stop_token& stop);
  // Nothing unless it is running.
  std::optional<Api> api();
  // When this returns, its programs are gone.
  void stop();

 private:
  void run(const Runtime& runtime, MachineStore& machine_store, const std::stop_token& stop);
  void await_quorum(const std::stop_token& stop);
  void publish(const Api& api);
  void publish_failure(const std::string& message);
  // False if it is to stop.
  bool rest(Duration pause, const std::stop_token& stop);

  const std::filesystem::path folder_;
  const Access first_access_;
  EtcdMembers members_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Api> ready_;
  int failures_ = 0;
  std::string last_failure_;
  int waiters_ = 0;
  bool lacks_quorum_ = false;
  bool stopped_ = false;

  std::jthread thread_;
};

}  // namespace repool::sandbox
