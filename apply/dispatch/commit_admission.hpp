// Gathers what each cluster looks like, to admit or refuse a commit. One that is slow to answer is judged by
// its record, like one that does not answer at all.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "apply/dispatch/revision.hpp"
#include "apply/dispatch/survey.hpp"

namespace repool::apply {

struct ClusterReport {
  std::optional<ClusterObservation> observation;  // Nothing if it could not be had.
  std::optional<Recorded> recorded;               // If the revision's were out of date.
};

class CommitAdmission {
 public:
  // `revision` has to have manifests.
  CommitAdmission(const Revision& revision, Time now);

  // The clusters that nobody has begun to look at.
  const std::set<std::string>& unasked() const { return unasked_; }
  void note_asked(const std::string& cluster) { unasked_.erase(cluster); }
  // Nobody waits for a cluster on which an earlier observation has been hanging since then.
  void note_silent_since(const std::string& cluster, Time since);
  void cast(const std::string& cluster, ClusterReport report);

  Time opened() const { return opened_; }
  // Never while no cluster has answered, as none is held up then.
  Time closes() const;
  AdmissionResult admission_result() const {
    return rule_on(desired_, source_revision_, recorded_, observed_, unchanged_);
  }

 private:
  struct Awaited {
    Time since;
    Duration retry;
  };

  Desired desired_;
  SourceRevision source_revision_;
  Recorded recorded_;
  Observed observed_;
  Time opened_;
  std::set<std::string> unasked_;
  std::set<std::string> unchanged_;
  std::map<std::string, Awaited> awaited_;
  bool has_reports_ = false;
};

}  // namespace repool::apply
