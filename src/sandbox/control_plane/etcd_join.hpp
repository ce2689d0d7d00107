// Gives a control machine an etcd member, as kubeadm does: added as a learner, started, promoted.
#pragma once

#include "sandbox/control_plane/etcd_members.hpp"

namespace repool::sandbox {

// Returns once its member votes, and goes on from wherever an earlier call got to. On a machine of a broken
// server type it throws once the learner is added.
void enrol(EtcdMembers& members, MachineStore& machine_store, const MachineRecord& record,
           const std::stop_token& stop);

// Returns once the machine's member has caught up with a quorum, or has failed to for some time.
void await_member(EtcdMembers& members, const Machine& machine, const std::stop_token& stop);

// Throws Unavailable unless its member's process runs.
etcd::Endpoint endpoint_of(EtcdMembers& members, const Machine& machine);

}  // namespace repool::sandbox
