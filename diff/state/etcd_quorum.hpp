// What etcd's membership allows. Each gives the cause if the answer is no. The planner asks, and apply asks
// again with a fresh measurement just before it acts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/etcd.hpp"
#include "model/wait.hpp"

namespace repool::diff {

using Membership = std::vector<EtcdMember>;

// Null if the node has none.
const EtcdMember* member_of(const Membership& members, const std::string& node);

// The healthy voters that remain have to be a quorum of the membership afterwards.
std::optional<Wait> removal_quorum(const Membership& members, const std::string& node);
// The others have to be a quorum meanwhile. One or two members never are, so with `downtime_accepted` it is
// enough that all are healthy.
std::optional<Wait> outage_quorum(const Membership& members, const std::string& node, bool downtime_accepted);
// etcd takes a new member only while all that it has are healthy. One that a failed join left has to go
// first.
std::optional<Wait> admission_quorum(const Membership& members, const std::string& node);

}  // namespace repool::diff
