#include "kube/addons/manifests.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "kube/addons/workloads.hpp"
#include "kube/client/api_status.hpp"
#include "kube/client/discovery.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"

namespace repool::kube {
namespace {

using Result = apply::AddonOutcome::Result;

struct AddonObject {
  nlohmann::json wanted;
  std::string path;       // Empty until its kind is known to be served.
  nlohmann::json before;  // Null if it was not there.
  bool was_changed = false;

  std::string api_version() const { return text_at(wanted, {"apiVersion"}); }
  std::string group() const { return api_version().substr(0, api_version().find('/')); }
  std::string kind() const { return text_at(wanted, {"kind"}); }
  std::string name() const { return text_at(wanted, {"metadata", "name"}); }
  std::string title() const { return kind() + " " + name(); }
  std::string unserved() const {
    return fmt::format("{}: the cluster has no such kind in {}", title(), api_version());
  }

  // To delete one, or to take a version out of a definition, can lose data.
  bool may_hold_data() const {
    return kind() == "Namespace" || kind() == "CustomResourceDefinition" ||
           kind().starts_with("PersistentVolume");
  }
  // Its operator may delete anything with it.
  bool is_custom() const { return group().find('.') != std::string::npos && !group().ends_with(".k8s.io"); }
};

class ManifestApply {
 public:
  explicit ManifestApply(const AddonAttempt& attempt) : attempt_(attempt) {
    for (const auto& text : attempt.addon().content->objects) {
      const auto& object = objects_.emplace_back(AddonObject{.wanted = nlohmann::json::parse(text)});
      if (object.kind() == "Namespace") own_namespaces_.insert(object.name());
      if (object.kind() == "CustomResourceDefinition")
        own_kinds_.emplace(text_at(object.wanted, {"spec", "group"}),
                           text_at(object.wanted, {"spec", "names", "kind"}));
    }
    const auto& ns = attempt.addon().ns;
    if (own_namespaces_.insert(ns).second && fetch("/api/v1/namespaces/" + path_segment(ns)).is_null()) {
      objects_.insert(
          objects_.begin(),
          AddonObject{.wanted = {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns}}}}});
    }
  }

  apply::AddonOutcome run() {
    auto cause = failure_of([&] { return check_all(); });
    if (!cause.empty()) return {Result::Refused, cause};
    cause = failure_of([&] { return apply_all(); });
    if (cause.empty()) return {};
    if (std::ranges::none_of(objects_, &AddonObject::was_changed)) return {Result::Refused, cause};
    const auto trouble = failure_of([&] { return undo_all(); });
    if (trouble.empty()) return {Result::Undone, cause};
    return {Result::Stuck, fmt::format("{}; and after the undo, {}", cause, trouble)};
  }

 private:
  nlohmann::json fetch(const std::string& path) const {
    return read_object(attempt_.client, path, attempt_.stop);
  }

  std::string failure_of(const std::function<std::string()>& action) const {
    try {
      return action();
    } catch (const Error& error) {
      attempt_.require_go_on();
      return error.what();
    }
  }

  // Whether its kind is served. Only a yes is kept, since a definition may be about to take effect.
  bool locate(AddonObject& object) {
    if (!object.path.empty()) return true;
    auto& kinds = kinds_[object.api_version()];
    if (std::ranges::count(kinds, object.kind(), &ServedKind::kind) == 0)
      kinds = discover_kinds(attempt_.client, object.api_version(), attempt_.stop)
                  .value_or(std::vector<ServedKind>());
    const auto served = std::ranges::find(kinds, object.kind(), &ServedKind::kind);
    if (served == kinds.end()) return false;
    const auto ns = text_at(object.wanted, {"metadata", "namespace"});
    object.path =
        served->collection_path(ns.empty() ? attempt_.addon().ns : ns) + "/" + path_segment(object.name());
    return true;
  }

  // A webhook that fails is no reason for the client to try again for a minute.
  http::Response send_apply(const AddonObject& object, const char* option) const {
    attempt_.require_go_on();
    auto call = apply_call(object.path, to_json_text(object.wanted), attempt_.stop);
    call.path += option;
    call.retry = false;
    return attempt_.client.send(call);
  }

  // A server-side apply reports a field of the wrong name or type as a 500.
  static bool may_pass(const ApiStatus& status) {
    return is_transient(status.code) && !says(status, "failed to create typed patch object");
  }

  // A dry run of each object that does not need another of this add-on first.
  std::string check_all() {
    for (auto& object : objects_) {
      if (own_kinds_.contains({object.group(), object.kind()})) continue;
      if (!locate(object)) return object.unserved();
      const auto response = send_apply(object, "&dryRun=All");
      if (http::succeeded(response)) continue;
      const auto status = status_of(response);
      const bool lacks_own_namespace = status.kind == "namespaces" && own_namespaces_.contains(status.name);
      // A pod's ServiceAccount, or a binding's role, may come with it.
      const bool lacks_other = status.code == 403 && says(status, "not found");
      if (!lacks_own_namespace && !lacks_other && !may_pass(status))
        return object.title() + ": " + status.message;
    }
    return "";
  }

  std::string apply_all() {
    const auto deadline = attempt_.new_deadline();
    for (auto& object : objects_) {
      if (auto cause = apply_one(object, deadline); !cause.empty()) return cause;
    }
    return await_rollout(attempt_, workloads(), deadline);
  }

  std::string apply_one(AddonObject& object, AddonAttempt::Deadline deadline) {
    while (!locate(object)) {
      if (!attempt_.pause_before(deadline)) return object.unserved();
    }
    object.before = fetch(object.path);
    while (true) {
      // Unless an answer shows otherwise.
      object.was_changed = true;
      const auto response = send_apply(object, "");
      if (http::succeeded(response)) {
        object.was_changed = text_at(parse_or_null(response.body), {"metadata", "resourceVersion"}) !=
                             text_at(object.before, {"metadata", "resourceVersion"});
        return "";
      }
      const auto status = status_of(response);
      object.was_changed = may_pass(status);
      // The webhook for a custom resource may be among the pods that are starting.
      if (!may_pass(status) || !attempt_.pause_before(deadline))
        return object.title() + ": " + status.message;
    }
  }

  WorkloadPaths workloads() const {
    WorkloadPaths paths;
    for (const auto& object : objects_) {
      if (!object.path.empty() && is_workload_kind(object.api_version(), object.kind()))
        paths.push_back(object.path);
    }
    return paths;
  }

  // Last first, so that a webhook goes before it can refuse the rest. One failure does not end it.
  std::string undo_all() {
    std::string first_failure;
    for (auto& object : objects_ | std::views::reverse) {
      if (!object.was_changed || object.may_hold_data()) continue;
      const auto failure = failure_of([&] { return undo_one(object); });
      if (first_failure.empty()) first_failure = failure;
    }
    return first_failure.empty() ? await_recovery(attempt_, workloads()) : first_failure;
  }

  std::string undo_one(AddonObject& object) const {
    if (object.before.is_null()) {
      if (!object.is_custom()) attempt_.delete_object(object.path);
      return "";
    }
    const auto deadline = attempt_.new_deadline();
    while (true) {
      attempt_.require_go_on();
      object.before["metadata"]["resourceVersion"] =
          text_at(fetch(object.path), {"metadata", "resourceVersion"});
      const auto response = attempt_.client.send({.method = "PUT",
                                                  .path = object.path + "?fieldManager=repool",
                                                  .body = to_json_text(object.before),
                                                  .stop = attempt_.stop});
      if (http::succeeded(response)) return "";
      if (response.status != 409 || !attempt_.pause_before(deadline))
        return fmt::format("{} cannot be put back: {}", object.title(), status_of(response).message);
    }
  }

  const AddonAttempt& attempt_;
  std::vector<AddonObject> objects_;
  std::set<std::string> own_namespaces_;
  std::set<std::pair<std::string, std::string>> own_kinds_;  // By group and kind.
  std::map<std::string, std::vector<ServedKind>> kinds_;     // By API version.
};

}  // namespace

apply::AddonOutcome apply_manifests(const AddonAttempt& attempt) { return ManifestApply(attempt).run(); }

}  // namespace repool::kube
