// The static hosts that a plan logs in to although no status has them, and what it says of hosts.
#pragma once

#include "cli/source/host_access.hpp"
#include "model/observed.hpp"
#include "model/plan.hpp"

namespace repool::cli {

enum class NewHosts {
  None,          // For a merge, whose manifest anyone may have written.
  IfApplicable,  // Those of a cluster to which `reconcile` would apply this commit, and so log in to them
                 // anyway.
  All,
};

// Sets which of them may be asked, and logs why the others are not.
void allow_new_hosts(hosts::Options& hosts, NewHosts which, const Options& options, Source& source,
                     HostAccess& access, const Checkout& checkout);

// A warning for each of the manifest's static hosts that was asked, and does not answer.
void note_silent_hosts(Plan& plan, const Desired& desired, const Observed& observed);

}  // namespace repool::cli
