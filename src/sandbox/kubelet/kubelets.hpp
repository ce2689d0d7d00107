// The stand-in kubelets of one cluster. They share two watches and a few threads.
#pragma once

#include <memory>

#include "kube/client/client.hpp"
#include "sandbox/store/machine_store.hpp"

namespace repool::sandbox {

// Acts for every Node whose machine is running. Which those are is read from the Nodes themselves, so there
// is nothing to restore after a restart, and a Node that was deleted stays so.
class Kubelets {
 public:
  Kubelets(kube::Client& client, MachineStore& machine_store);
  ~Kubelets();

  // Notices the machines that were made unreachable, or reachable again, by a file, and those whose faults
  // were ended while the API did not answer.
  void look_at_switches();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace repool::sandbox
