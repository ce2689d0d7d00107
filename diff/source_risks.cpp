#include "diff/source_risks.hpp"

#include <fmt/format.h>

#include "model/text.hpp"

namespace repool::diff {

Risk invalid_manifest(const std::string& place, const std::string& error) {
  return {risk_name("InvalidManifest"), Severity::Blocker, place + ": " + error};
}

Risk invalid_base() {
  return {risk_name("BaseInvalid"), Severity::Warning,
          "the base's manifests are not valid, so this is planned as if nothing existed."};
}

Risk untrusted_commit(const std::string& commit, const std::string& problem) {
  return {risk_name("UntrustedCommit"), Severity::Blocker,
          fmt::format("commit {:.7} is not trusted: {}", commit, problem)};
}

Risk refused_by_other_cluster(const std::string& cluster) {
  return {risk_name("CommitRefused"), Severity::Blocker,
          fmt::format("cluster {} refuses this commit, and a commit is applied to all or to none.", cluster)};
}

Risk run_in_clone(const std::string& remote, const std::string& url) {
  const auto shown = url.empty() ? "the HTTPS or SSH URL of its remote" : shell_word(url);
  return {
      risk_name("WrongRepository"), Severity::Blocker,
      "--repo is a clone. Its status and leases would be its own, so a run in another clone could "
      "change the same machines at the same time.",
      fmt::format("Push, and give --repo {}. If this is to be the only repository, run `git remote remove "
                  "{}` in it.",
                  shown, shell_word(remote))};
}

Risk missing_module(std::string problem) {
  return {risk_name("MissingModule"), Severity::Blocker, std::move(problem)};
}

Risk missing_secret(std::string problem) {
  return {risk_name("MissingSecret"), Severity::Blocker, std::move(problem)};
}

Risk not_observed(const std::string& cause) {
  return {risk_name("NotObserved"), Severity::Warning,
          "this is planned from the recorded status alone: " + cause};
}

Risk silent_host(const std::string& endpoint, const std::string& cause) {
  return {risk_name("NotObserved"), Severity::Warning,
          fmt::format("host {} does not answer: {}", endpoint, cause),
          "Its node's steps will wait. Check the host's address, its sshd and its key, or take it out of the "
          "manifest."};
}

Risk no_control_plane_to_check() {
  return {risk_name("NotChecked"), Severity::Warning,
          "repool runs no control plane of this cluster, so no workload was checked.",
          "If it exists nonetheless, check it with `repool preflight --kubeconfig`."};
}

}  // namespace repool::diff
