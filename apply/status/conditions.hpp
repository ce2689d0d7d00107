// The parts of a record that people read, and the commits that carry them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

inline constexpr const char* refusal_message = "the commit is not applied";

// Sets the source and the conditions. A condition whose status is unchanged keeps its time, so that an
// unchanged cluster gives an equal record.
void complete_record(ClusterRecord& record, const ClusterRecord* stored,
                     const SourceRevision& source_revision, Time now);

// Sets `since`: that of the same node and reason in one of the records, or else `now`.
void date_waits(std::vector<Wait>& waits, const ClusterRecord* stored, const ClusterRecord& current,
                Time now);

// Whether they differ at most in warnings about pods, which come and go by themselves and are worth no
// commit.
bool says_the_same(const ClusterRecord& stored, const ClusterRecord& current);

// "3 nodes to create, 1 to remove"
std::string remaining_steps(const ClusterPlan& plan);

// What the mode Preflight has found.
std::string checked_message(const ClusterPlan& plan);

std::string commit_message(const ClusterRecord& record, const SourceRevision& source_revision,
                           const std::vector<std::string>& actions);

// Records an outcome that changed no node, such as a refusal, and returns the record. It is not stored while
// another run holds the lease, since that run's account is the better one, nor by a source that the cluster
// does not follow.
ClusterRecord record_outcome(const Ports& ports, const SourceRevision& source_revision,
                             const std::string& cluster, const ClusterRecord* stored,
                             const std::function<void(ClusterRecord&)>& amend);

}  // namespace repool::apply
