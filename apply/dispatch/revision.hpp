// The source as a dispatcher sees it: one reading after another.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "apply/dispatch/commit_state.hpp"
#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

// What a cluster goes on with while the newest commit is refused for another cluster's sake.
struct Unchanged {
  SourceRevision source_revision;          // Of the commit that it has applied.
  std::shared_ptr<const Desired> desired;  // Its spec here is the same as at that commit.
};

// The newest commit, and the records of its clusters, at one moment.
struct Revision {
  SourceRevision source_revision;
  Recorded recorded;
  std::optional<Desired> desired;        // Nothing if the commit is refused as a whole;
  std::map<std::string, Risk> refusals;  // these clusters' statuses are then to say why.
  int login = 0;                         // It changes with the remote's credential.
  // These may be called from any thread.
  std::function<bool()> has_moved;
  // Adapters for one cluster, with the secrets as they were at this reading. They last as long as the
  // pointer.
  std::function<std::shared_ptr<const Ports>()> open;
  std::map<std::string, Unchanged> unchanged;  // The clusters that the commit leaves alone.
};

// Calls come from any thread, one of each kind at a time, and throw on failure.
class Revisions {
 public:
  virtual ~Revisions() = default;

  virtual Revision read() = 0;
  // Shows on the forge how the commit stands.
  virtual void announce(const std::string& commit, CommitState state) = 0;
};

}  // namespace repool::apply
