#include "cli/init/starter.hpp"

#include <fmt/format.h>

#include "embedded/ci_github_plan.hpp"
#include "embedded/ci_github_reconcile.hpp"
#include "embedded/ci_gitlab.hpp"
#include "embedded/starter_hetzner.hpp"
#include "embedded/starter_policy.hpp"
#include "embedded/starter_static.hpp"
#include "manifest/load.hpp"
#include "model/error.hpp"
#include "model/releases.hpp"
#include "model/text.hpp"

namespace repool::starter {
namespace {

std::string fill_in(std::string_view text, const Choice& choice) {
  return replace_all(replace_all(std::string(text), "@VERSION@", number_of(recommended_version())),
                     "@CLUSTER@", choice.cluster);
}

[[noreturn]] void refuse_name(const Choice& choice, const std::string& why) {
  throw Error(fmt::format("a cluster cannot be named '{}': {}", choice.cluster, why));
}

}  // namespace

std::vector<SourceFile> starter_files(const Choice& choice) {
  // Any other character could mean something to YAML. The manifest's own rules judge the rest.
  if (choice.cluster.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos ||
      choice.cluster.starts_with('-') || choice.cluster.ends_with('-'))
    refuse_name(choice, "use lower-case letters and digits, with '-' between them");
  const auto machines = choice.machines == "static" ? embedded::starter_static : embedded::starter_hetzner;
  std::vector<SourceFile> files{{"cluster.yaml", fill_in(machines, choice)},
                                {"policy.yaml", fill_in(embedded::starter_policy, choice)}};
  for (const auto& diagnostic : manifest::load(files, "the starter").diagnostics) {
    if (diagnostic.level == manifest::Diagnostic::Error)
      refuse_name(choice, diagnostic.message + (diagnostic.hint.empty() ? "" : ". " + diagnostic.hint));
  }

  if (choice.ci == "github") {
    files.push_back({".github/workflows/repool-plan.yaml", std::string(embedded::ci_github_plan)});
    files.push_back({".github/workflows/repool-reconcile.yaml", std::string(embedded::ci_github_reconcile)});
  } else if (choice.ci == "gitlab") {
    files.push_back({".gitlab-ci.yml", std::string(embedded::ci_gitlab)});
  }
  return files;
}

}  // namespace repool::starter
