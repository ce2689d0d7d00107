#include "kube/addons/helm_release.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

#include "kube/objects/fields.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

void list_metadata(const AddonAttempt& attempt, const std::string& path, const std::string& selector,
                   const std::function<void(const nlohmann::json&)>& take) {
  attempt.client.list(
      with_query(path, "labelSelector", selector),
      [&](const nlohmann::json& object) { take(value_at(object, {"metadata"})); },
      {.stop = attempt.stop, .accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"});
}

std::string secrets_path_of(const Addon& addon) {
  return fmt::format("/api/v1/namespaces/{}/secrets", path_segment(addon.ns));
}

}  // namespace

HelmRelease::Revisions HelmRelease::revisions() const {
  Revisions revisions;
  const Addon& addon = attempt_.addon();
  list_metadata(attempt_, secrets_path_of(addon), "owner=helm,name=" + addon.name,
                [&](const nlohmann::json& metadata) {
                  revisions[parse_count(text_at(metadata, {"labels", "version"})).value_or(0)] =
                      text_at(metadata, {"labels", "status"});
                });
  return revisions;
}

std::string HelmRelease::other_namespace() const {
  std::string found;
  list_metadata(attempt_, "/api/v1/secrets", "owner=helm,name=" + attempt_.addon().name,
                [&](const nlohmann::json& metadata) {
                  if (text_at(metadata, {"namespace"}) != attempt_.addon().ns)
                    found = text_at(metadata, {"namespace"});
                });
  return found;
}

std::vector<std::string> HelmRelease::objects_in(const char* api, const char* resource) const {
  std::vector<std::string> paths;
  const auto take = [&](const nlohmann::json& metadata) {
    if (text_at(metadata, {"annotations", "meta.helm.sh/release-name"}) != attempt_.addon().name ||
        text_at(metadata, {"annotations", "meta.helm.sh/release-namespace"}) != attempt_.addon().ns)
      return;
    const auto ns = text_at(metadata, {"namespace"});
    paths.push_back(fmt::format("{}{}/{}/{}", api, ns.empty() ? "" : "/namespaces/" + path_segment(ns),
                                resource, path_segment(text_at(metadata, {"name"}))));
  };
  list_metadata(attempt_, fmt::format("{}/{}", api, resource), "app.kubernetes.io/managed-by=Helm", take);
  return paths;
}

std::vector<std::string> HelmRelease::workloads() const {
  std::vector<std::string> paths;
  for (const auto* resource : {"deployments", "daemonsets", "statefulsets"}) {
    for (auto& path : objects_in("/apis/apps/v1", resource)) paths.push_back(std::move(path));
  }
  return paths;
}

bool HelmRelease::keep_data() const {
  constexpr std::array collections{std::pair{"/api/v1", "namespaces"},
                                   std::pair{"/api/v1", "persistentvolumes"},
                                   std::pair{"/api/v1", "persistentvolumeclaims"},
                                   std::pair{"/apis/apiextensions.k8s.io/v1", "customresourcedefinitions"}};
  bool any = false;
  for (const auto& [api, resource] : collections) {
    for (const auto& path : objects_in(api, resource)) {
      attempt_.require_go_on();
      attempt_.client.expect({.method = "PATCH",
                              .path = path,
                              .body = R"({"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}})",
                              .content_type = "application/merge-patch+json",
                              .stop = attempt_.stop});
      any = true;
    }
  }
  return any;
}

void HelmRelease::delete_revision(int revision) const {
  const Addon& addon = attempt_.addon();
  attempt_.delete_object(
      fmt::format("{}/sh.helm.release.v1.{}.v{}", secrets_path_of(addon), addon.name, revision));
}

void HelmRelease::delete_webhooks() const {
  constexpr const char* admission = "/apis/admissionregistration.k8s.io/v1";
  constexpr std::array collections{std::pair{admission, "mutatingwebhookconfigurations"},
                                   std::pair{admission, "validatingwebhookconfigurations"},
                                   std::pair{"/apis/apiregistration.k8s.io/v1", "apiservices"}};
  for (const auto& [api, resource] : collections) {
    for (const auto& path : objects_in(api, resource)) attempt_.delete_object(path);
  }
}

}  // namespace repool::kube
