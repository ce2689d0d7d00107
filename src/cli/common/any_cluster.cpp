#include "cli/common/any_cluster.hpp"

#include <set>
#include <utility>

#include "cli/common/diagnostics.hpp"
#include "cli/common/terminal.hpp"
#include "manifest/load.hpp"
#include "report/plan_markdown.hpp"

namespace repool::cli {

std::optional<Policy> policy_of(const Options& options) {
  if (options.any_cluster.policy.empty()) return Policy();
  auto loaded = manifest::load_policy(options.any_cluster.policy);
  print_diagnostics(loaded.diagnostics);
  if (loaded.policy) return std::move(loaded.policy);
  print_verdict(options, loaded.diagnostics);
  if (options.format == Format::Markdown)
    print_result(report::refusal_markdown("Refused: the policy is not valid.", loaded.diagnostics, {}));
  return std::nullopt;
}

std::vector<std::string> node_names(const Options& options) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const auto& given : options.any_cluster.nodes) {
    auto name = given.starts_with("node/") ? given.substr(given.find('/') + 1) : given;
    if (seen.insert(name).second) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace repool::cli
