// Making machines, and making them into nodes.
#pragma once

#include "apply/pass.hpp"
#include "apply/ports/hosts.hpp"
#include "apply/ports/machines.hpp"
#include "apply/work.hpp"

namespace repool::apply {

// Takes each job as far as a registered Node, all at once. A job that was cut short earlier goes on from its
// machine.
void create_nodes(Pass& pass, Machines& machines, Hosts& hosts, const std::vector<Job>& jobs);

}  // namespace repool::apply
