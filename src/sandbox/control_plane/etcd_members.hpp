// Keeps the etcd members of one cluster running, each for as long as its machine answers, and keeps the API
// server pointed at one that works. It never changes who is a member. May be used from several threads.
#pragma once

#include <condition_variable>
#include <thread>

#include "model/error.hpp"
#include "sandbox/control_plane/etcd_process.hpp"
#include "sandbox/store/machine_store.hpp"
#include "sandbox/store/waiting.hpp"

namespace repool::sandbox {

class EtcdMembers {
 public:
  EtcdMembers(const Runtime& runtime, const MachineStore& machine_store, std::filesystem::path folder,
              std::string cluster);

  // Returns once the processes are as the machines now call for.
  void settle();
  // When this returns, they are gone.
  void stop();

  // One for each control machine, with an endpoint if its member's process runs.
  std::vector<etcd::Peer> peers();
  // Whether the API server's member runs, and had a quorum when it was chosen.
  bool serving();
  // Throws, quoting its log, if none runs and one has ended by itself since the last call.
  void throw_last_failure();

 private:
  struct Kept;
  using KeptByKey = std::map<std::string, Kept>;

  void run(const std::stop_token& stop);
  void keep_running(Kept& kept);
  void choose_server(KeptByKey& all, const std::vector<MachineRecord>& machines, const std::stop_token& stop);
  void end_unwanted(KeptByKey& all, const std::vector<MachineRecord>& machines) const;
  void publish(const KeptByKey& all);

  const Runtime& runtime_;
  const MachineStore& machine_store_;
  const std::filesystem::path folder_;
  const std::string cluster_;
  const http::Options credentials_;
  std::string server_;  // The key of the API server's member. For the thread alone.

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, std::string> urls_;  // Of those that run, by key.
  bool serving_ = false;
  std::string last_failure_;
  int passes_asked_ = 0;
  int passes_done_ = 0;
  bool stopped_ = false;

  std::jthread thread_;
};

}  // namespace repool::sandbox
