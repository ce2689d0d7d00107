// The ways to get a plan: from files, from a commit, or from a merge that has not happened yet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/options.hpp"
#include "manifest/validation/diagnostic.hpp"
#include "model/plan.hpp"

namespace repool::cli {

struct Planned {
  std::optional<Plan> plan;  // Nothing if the input is refused; the diagnostics then say why.
  std::vector<manifest::Diagnostic> diagnostics;
  std::string subject;  // What was compared with what.
  std::string refusal = "Refused: the manifest is not valid. Nothing will be changed.";
};

Planned plan_files(const Options& options);
Planned plan_commit(const Options& options);
// A preflight of it. Throws if a cluster cannot be observed, since nothing of it would be checked.
Planned preflight_commit(const Options& options);
// --ref as merged into --merge-into.
Planned plan_branch_merge(const Options& options);
Planned plan_pull_request(const Options& options, const forge::Settings& settings,
                          const forge::PullRequest& request);

}  // namespace repool::cli
