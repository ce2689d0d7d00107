// One run of `repool restore`. Each step goes by what it observes, so a run that was killed is run again.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "apply/status/status_writer.hpp"
#include "cli/source/revisions.hpp"
#include "diff/restore.hpp"
#include "machines/lost_cluster.hpp"
#include "runtime/system_clock.hpp"

namespace repool::cli {

struct RestoreOutcome {
  std::string node;                   // The one that now runs the control plane,
  std::vector<std::string> refusals;  // or else why none does.
};

class Restoration {
 public:
  // `revision` is the last that `revisions` has read, and has the cluster. It asks nobody.
  Restoration(const Options& options, const GitRevisions& revisions, const apply::Revision& revision,
              apply::Reporter& reporter, const std::stop_token& stop);

  RestoreOutcome run(const hosts::Archive& archive);

 private:
  void take_lease();
  void pause(const std::string& awaited);
  void observe();
  diff::RestorePlan plan();
  void store(ClusterRecord record, const std::string& message);
  RestoreOutcome restore(const hosts::Archive& archive);
  void start_control_plane(const Machine& machine, const Step& step, const hosts::Archive& archive);

  const RestoreOptions& options_;
  const std::string& name_ = options_.cluster;
  const apply::Revision& revision_;
  const ClusterSpec& spec_;
  const hosts::Options host_options_;
  const Time deadline_;
  SystemClock clock_;
  hosts::LostCluster cluster_;
  const apply::Ports ports_;
  apply::StatusWriter status_;
  ClusterRecord record_;
  ClusterObservation seen_;
  std::string awaited_;
  bool has_begun_ = false;
};

}  // namespace repool::cli
