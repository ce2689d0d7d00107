// A plan as a pull request shows it: the verdict and blockers first, then totals and removals, the detail
// folded. Whatever a manifest or a cluster says stays text: it can add no markup, link or mention.
#pragma once

#include <string>
#include <vector>

#include "manifest/validation/diagnostic.hpp"
#include "model/plan.hpp"

namespace repool::report {

struct MarkdownOptions {
  // What was planned against what, as plain text: "abc1234 merged into main, against the recorded status".
  std::string subject;
  std::vector<manifest::Diagnostic> warnings;
  // In bytes. What does not fit is cut, detail first, and the text says what was.
  std::size_t limit = 65'000;
};

std::string plan_markdown(const Plan& plan, const MarkdownOptions& options);
std::string preflight_markdown(const Plan& plan, const MarkdownOptions& options);
// For input that gives no plan: an invalid manifest, or a merge conflict. `verdict` is our own text.
std::string refusal_markdown(const std::string& verdict, const std::vector<manifest::Diagnostic>& diagnostics,
                             const MarkdownOptions& options);

}  // namespace repool::report
