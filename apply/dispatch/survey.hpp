// One commit on all clusters of a source: how they look, whether they take it, and how it stands.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

struct ClusterAccess {
  // Called on the caller's thread. What it refers to lasts as long as this.
  std::function<Ports(const std::string& cluster)> ports_of;
  // Its `run_together` gives every task a thread, since a cluster may wait for hours.
  Clock& clock;
};

struct Survey {
  Observed observed;
  std::map<std::string, std::string> failures;  // Why each of the clusters that are missing from it is.
};

enum class Depth {
  AsPlanned,  // A cluster's contents are read if its plan has a preflight.
  Thorough,   // They always are, for `diff::preflight`.
};

// These two change nothing. The first throws if it cannot have the whole picture.
ClusterObservation look_at(const Ports& ports, const Desired& desired, const std::string& cluster,
                           const ClusterRecord* record, Target target, Depth depth = Depth::AsPlanned);
Survey survey(const ClusterAccess& access, const Desired& desired, const Recorded& recorded, Target target,
              Depth depth = Depth::AsPlanned);

struct AdmissionResult {
  bool refused = false;
  std::set<std::string> going_ahead;
  std::set<std::string> staying;  // These go on with the commit that they have applied, and so are repaired.
  std::map<std::string, std::vector<Risk>> refusals;  // What these clusters' statuses are to say.
};

// If any cluster's plan is refused, no cluster begins to apply the commit. It leaves the specs of
// the `unchanged` clusters as they were applied.
AdmissionResult rule_on(const Desired& desired, const SourceRevision& source_revision,
                        const Recorded& recorded, const Observed& observed,
                        const std::set<std::string>& unchanged = {});

ClusterRecord record_refusal(const Ports& ports, const SourceRevision& source_revision,
                             const std::string& cluster, const ClusterRecord* stored,
                             const std::vector<Risk>& risks);

struct Outcome {
  Recorded records;
  std::set<std::string> destroyed;
  bool unfinished = false;  // Some cluster has not been brought to an end, good or bad.
  bool invalid = false;     // The commit is refused as a whole.
};

}  // namespace repool::apply
