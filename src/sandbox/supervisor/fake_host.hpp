// What the Hosts port, and a power cycle, do to one stand-in machine. apply/ports/ has the contract.
#pragma once

#include "sandbox/supervisor/state.hpp"

namespace repool::sandbox {

class FakeHost {
 public:
  // Waits until no other duty is under way on the machine.
  FakeHost(SupervisorState& supervisor_state, Machine machine, std::stop_token stop);

  void prepare();
  void initialise(const Target& target);
  void join(const Target& target, const NodeMetadata& metadata);

  void upgrade(const Target& target);
  void renew_certificates();
  // With no token, it keeps the one that it has.
  void reboot(const std::optional<std::string>& token);
  void restart_kubelet();
  bool power_cycle();

  void back_up(const std::string& occasion);
  void withdraw();
  void reinstate();

 private:
  // These throw unless the machine answers, and is a node, and a control node.
  MachineRecord reach() const;
  MachineRecord reach_node(std::string_view activity) const;
  MachineRecord reach_control_node(std::string_view activity) const;
  std::shared_ptr<ControlPlane> require_plane(std::string_view activity) const;

  void install(const std::function<void(Installation&)>& change);
  void configure(Installation& installed, const Target& target) const;
  // Gives a machine that has not been set up all that it begins with.
  void lay_out(const Target& target);
  // Takes it down for a moment. `change` is what the boot does besides giving it a new ID.
  void boot(const std::function<void(Installation&)>& change);
  void set_withdrawn(bool withdrawn);
  void report() const;

  SupervisorState& supervisor_state_;
  const Machine machine_;
  const std::stop_token stop_;
  const MachineStore::TaskLock turn_;
};

}  // namespace repool::sandbox
