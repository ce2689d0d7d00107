#include "kube/addons/helm.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <deque>
#include <map>

#include "kube/addons/helm_program.hpp"
#include "kube/addons/workloads.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/process/process.hpp"

namespace repool::kube {
namespace {

// The status of each revision of a release, such as "deployed".
using Revisions = std::map<int, std::string>;

class ChartInstall {
 public:
  ChartInstall(const AddonAttempt& attempt, const Connection& connection)
      : attempt_(attempt), addon_(attempt.addon()), helm_(attempt, connection) {}

  apply::AddonOutcome run() {
    using Result = apply::AddonOutcome::Result;
    const auto found = read_revisions();
    auto before = found;
    if (!before.empty() && before.rbegin()->second.starts_with("pending")) {
      const int last = before.rbegin()->first;
      if (!attempt_.request.was_unfinished) {
        return {Result::Refused,
                fmt::format("somebody else has left revision {} of its release {}; let that end, or "
                            "run `helm rollback`",
                            last, before.at(last))};
      }
      // Helm does nothing more with such a release, and an uninstall could take volumes that are in use by
      // now.
      attempt_.delete_object(fmt::format("{}/sh.helm.release.v1.{}.v{}", secrets_path(), addon_.name, last));
      before.erase(last);
    }
    auto cause = upgrade();
    if (cause.empty()) {
      // Helm 3 ends its wait with `maxUnavailable` pods still down, which may be all of them.
      cause = await_rollout(attempt_, workloads(), attempt_.new_deadline());
      if (cause.empty()) return {};
    } else if (read_revisions() == before) {
      return {Result::Refused, cause};
    }
    const auto trouble = undo(before, found.empty(), cause);
    if (trouble.empty()) return {Result::Undone, cause};
    return {Result::Stuck, fmt::format("{}; {}", cause, trouble)};
  }

 private:
  std::string secrets_path() const {
    return fmt::format("/api/v1/namespaces/{}/secrets", path_segment(addon_.ns));
  }

  void list_metadata(const std::string& path, const std::string& selector,
                     const std::function<void(const nlohmann::json&)>& take) const {
    attempt_.client.list(with_query(path, "labelSelector", selector),
                         [&](const nlohmann::json& object) { take(value_at(object, {"metadata"})); },
                         {.stop = attempt_.stop,
                          .accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"});
  }

  // From the labels of Helm's Secrets, which saves a start of Helm each time.
  Revisions read_revisions() const {
    Revisions revisions;
    list_metadata(secrets_path(), "owner=helm,name=" + addon_.name, [&](const nlohmann::json& metadata) {
      revisions[parse_count(text_at(metadata, {"labels", "version"})).value_or(0)] =
          text_at(metadata, {"labels", "status"});
    });
    return revisions;
  }

  WorkloadPaths workloads() const {
    WorkloadPaths paths;
    for (const auto* resource : {"deployments", "daemonsets", "statefulsets"}) {
      list_metadata(fmt::format("/apis/apps/v1/{}", resource), "app.kubernetes.io/managed-by=Helm",
                    [&](const nlohmann::json& metadata) {
                      if (text_at(metadata, {"annotations", "meta.helm.sh/release-name"}) != addon_.name ||
                          text_at(metadata, {"annotations", "meta.helm.sh/release-namespace"}) != addon_.ns)
                        return;
                      paths.push_back(fmt::format("/apis/apps/v1/namespaces/{}/{}/{}",
                                                  path_segment(text_at(metadata, {"namespace"})), resource,
                                                  path_segment(text_at(metadata, {"name"}))));
                    });
    }
    return paths;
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
    // Helm would wait in vain for a StatefulSet that still has a broken pod of the unfinished try.
    if (attempt_.request.awaits_pods && !attempt_.request.was_unfinished) arguments.emplace_back("--wait");
    std::deque<MemoryFile> values;
    for (const auto& text : chart.values) arguments.push_back("--values=" + values.emplace_back(text).path());
    return helm_.run(std::move(arguments));
  }

  // Not by Helm's own flag for it, which would delete the pods before their fault could be read.
  std::string undo(const Revisions& before, bool is_new, std::string& cause) const {
    try {
      if (const auto why = attempt_.request.awaits_pods ? why_not_rolled_out(attempt_, workloads()) : "";
          !cause.ends_with(why))
        cause = fmt::format("{} ({})", why, cause);
      const auto good = std::find_if(before.rbegin(), before.rend(),
                                     [](const auto& one) { return one.second == "deployed"; });
      if (good == before.rend() && (!is_new || attempt_.request.was_unfinished))
        return "its release has no good revision to go back to";
      auto trouble = good == before.rend()
                         ? helm_.run({"uninstall", addon_.name})
                         : helm_.run({"rollback", addon_.name, std::to_string(good->first)});
      if (trouble.empty()) trouble = await_recovery(attempt_, workloads());
      return trouble.empty() ? "" : "and after the undo, " + trouble;
    } catch (const Error& error) {
      attempt_.require_go_on();
      return error.what();
    }
  }

  const AddonAttempt& attempt_;
  const Addon& addon_;
  HelmProgram helm_;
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
