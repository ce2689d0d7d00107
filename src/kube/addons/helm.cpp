#include "kube/addons/helm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>

#include "kube/addons/helm_program.hpp"
#include "kube/addons/helm_release.hpp"
#include "kube/addons/workloads.hpp"
#include "model/error.hpp"
#include "support/process/process.hpp"

namespace repool::kube {
namespace {

using Revisions = HelmRelease::Revisions;

std::optional<int> last_deployed(const Revisions& revisions) {
  const auto found = std::find_if(revisions.rbegin(), revisions.rend(),
                                  [](const auto& one) { return one.second == "deployed"; });
  return found == revisions.rend() ? std::nullopt : std::optional(found->first);
}

bool is_pending(const Revisions& revisions) {
  return !revisions.empty() && revisions.rbegin()->second.starts_with("pending");
}

bool is_from_dead_webhook(const std::string& trouble) {
  return trouble.find("failed calling webhook") != std::string::npos;
}

// Returns what went wrong, or nothing.
using Try = std::function<std::string()>;

class ChartInstall {
 public:
  ChartInstall(const AddonAttempt& attempt, const Connection& connection)
      : attempt_(attempt), addon_(attempt.addon()), helm_(attempt, connection), release_(attempt) {}

  apply::AddonOutcome run() {
    using Result = apply::AddonOutcome::Result;
    auto before = release_.revisions();
    if (auto obstacle = obstacle_in(before); !obstacle.empty()) return {Result::Refused, obstacle};
    const bool is_first_try = before.empty() && !attempt_.request.was_unfinished;
    if (attempt_.request.was_unfinished) {
      keep_data_after_failure();
      before = recovered(before);
    }
    keep_data();
    auto cause = upgrade();
    if (cause.empty()) {
      // Helm's own wait passes with pods down, and fails for a claim or a LoadBalancer that nothing needs
      // yet.
      cause = await_rollout(attempt_, release_.workloads(), attempt_.new_deadline());
      if (cause.empty()) {
        // The next upgrade requires these marks, and may itself be the fix for a webhook that refuses them.
        past_webhook([&] { return trouble_keeping_data(); });
        return {};
      }
    } else if (release_.revisions() == before) {
      return {Result::Refused, cause};
    }
    const auto trouble = undo(last_deployed(before), is_first_try);
    if (trouble.empty()) return {Result::Undone, cause};
    return {Result::Stuck, fmt::format("{}; {}", cause, trouble)};
  }

 private:
  std::string obstacle_in(const Revisions& revisions) const {
    if (is_pending(revisions) && !attempt_.request.was_unfinished) {
      return fmt::format(
          "somebody else has left revision {} of its release {}; let that end, or run `helm rollback`",
          revisions.rbegin()->first, revisions.rbegin()->second);
    }
    const auto other = revisions.empty() && !attempt_.request.is_new ? release_.other_namespace() : "";
    if (other.empty()) return "";
    return fmt::format("its release is in namespace {}, and would then run twice; uninstall that first",
                       other);
  }

  // Helm compares with the last deployed revision, so it would leave what a later one has added.
  Revisions recovered(Revisions revisions) const {
    const auto good = last_deployed(revisions);
    if (good && *good != revisions.rbegin()->first) {
      go_back(good);
      revisions = release_.revisions();
    }
    if (!is_pending(revisions)) return revisions;
    // Helm does nothing more with such a release.
    release_.delete_revision(revisions.rbegin()->first);
    return release_.revisions();
  }

  std::string upgrade() const {
    const HelmChart& chart = *addon_.content->helm;
    for (const auto& [path, content] : chart.files) helm_.folder().write("chart/" + path, content);
    // With no values at all, Helm would keep those of the last revision.
    std::vector<std::string> arguments{
        "upgrade",   addon_.name,          chart.files.empty() ? chart.chart : "./chart",
        "--install", "--create-namespace", "--reset-values"};
    if (!chart.repository.empty()) arguments.push_back("--repo=" + chart.repository);
    if (!chart.version.empty()) arguments.push_back("--version=" + chart.version);
    std::deque<MemoryFile> values;
    for (const auto& text : chart.values) arguments.push_back("--values=" + values.emplace_back(text).path());
    return helm_.run(std::move(arguments));
  }

  // Returns whether the release has any.
  bool keep_data() const {
    const auto revisions = release_.revisions();
    if (revisions.empty()) return false;
    const int latest = revisions.rbegin()->first;
    auto manifests = helm_.manifest(latest);
    if (const auto good = last_deployed(revisions); good && *good != latest)
      manifests += helm_.manifest(*good);
    return release_.keep_data(manifests);
  }

  std::string trouble_keeping_data(bool* has_data = nullptr) const {
    try {
      const bool any = keep_data();
      if (has_data != nullptr) *has_data = any;
      return "";
    } catch (const Error& error) {
      attempt_.require_go_on();
      return error.what();
    }
  }

  bool keep_data_after_failure() const {
    bool has_data = false;
    const auto trouble = without_dead_webhooks([&] { return trouble_keeping_data(&has_data); });
    if (!trouble.empty()) throw Error(trouble);
    return has_data;
  }

  // The API server follows a change of a webhook, or of its endpoints, a moment later.
  std::string past_webhook(const Try& run) const {
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    auto trouble = run();
    while (is_from_dead_webhook(trouble) && attempt_.pause_before(deadline)) trouble = run();
    return trouble;
  }

  // The chart's own dead webhook may refuse each write. A rollback makes those of its revision again.
  std::string without_dead_webhooks(const Try& run) const {
    auto trouble = run();
    if (!is_from_dead_webhook(trouble)) return trouble;
    release_.delete_webhooks();
    return past_webhook(run);
  }

  // To that revision, or to none.
  std::string go_back(const std::optional<int>& good) const {
    if (!good) return without_dead_webhooks([&] { return helm_.run({"uninstall", addon_.name}); });
    const auto roll_back = [&] { return helm_.run({"rollback", addon_.name, std::to_string(*good)}); };
    const auto before = release_.revisions();
    auto trouble = without_dead_webhooks(roll_back);
    if (trouble.empty() || release_.revisions() == before) return trouble;
    // Helm fails on a kept object that its latest revision lacks. The failed rollback is now the latest and
    // has it, but no longer names the webhooks that the upgrade added.
    release_.delete_webhooks();
    return past_webhook(roll_back);
  }

  // Returns why it could not be undone, or nothing.
  std::string undo(const std::optional<int>& good, bool is_first_try) const {
    try {
      const bool has_data = keep_data_after_failure();
      if (!good && (has_data || !is_first_try)) {
        release_.delete_webhooks();
        return "it stays installed without its webhooks, since an uninstall could delete data";
      }
      auto trouble = go_back(good);
      if (trouble.empty()) trouble = await_recovery(attempt_, release_.workloads());
      return trouble.empty() ? "" : "and after the undo, " + trouble;
    } catch (const Error& error) {
      attempt_.require_go_on();
      return error.what();
    }
  }

  const AddonAttempt& attempt_;
  const Addon& addon_;
  HelmProgram helm_;
  HelmRelease release_;
};

}  // namespace

apply::AddonOutcome install_chart(const AddonAttempt& attempt, const Connection& connection) {
  if (!find_program("helm")) {
    return {apply::AddonOutcome::Result::Refused,
            "helm is not on PATH. Install Helm 3 or 4: see https://helm.sh/docs/intro/install/"};
  }
  return ChartInstall(attempt, connection).run();
}

}  // namespace repool::kube
