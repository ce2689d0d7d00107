// What a dispatcher does for one commit, with no loop or thread of its own, so that a seed replays.
#pragma once

#include "apply/dispatch/survey.hpp"

namespace repool::test {

struct RunOutcome : apply::Outcome {
  bool superseded = false;  // A newer commit has come.
};

// A survey, the ruling and the runs, each after the other has ended on all clusters.
RunOutcome one_run(const apply::ClusterAccess& access, const apply::ReconcileRequest& request,
                   const Recorded& recorded);

}  // namespace repool::test
