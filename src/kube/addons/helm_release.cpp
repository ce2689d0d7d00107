#include "kube/addons/helm_release.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>
#include <set>

#include "kube/client/discovery.hpp"
#include "kube/objects/fields.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

constexpr const char* definitions_api = "/apis/apiextensions.k8s.io/v1";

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

std::vector<HelmRelease::Object> HelmRelease::objects_in(const Collection& collection) const {
  std::vector<Object> objects;
  const auto take = [&](const nlohmann::json& metadata) {
    if (text_at(metadata, {"annotations", "meta.helm.sh/release-name"}) != attempt_.addon().name ||
        text_at(metadata, {"annotations", "meta.helm.sh/release-namespace"}) != attempt_.addon().ns)
      return;
    const auto ns = text_at(metadata, {"namespace"});
    objects.push_back(
        {fmt::format("{}{}/{}/{}", collection.api, ns.empty() ? "" : "/namespaces/" + path_segment(ns),
                     collection.resource, path_segment(text_at(metadata, {"name"}))),
         text_at(metadata, {"annotations", "helm.sh/resource-policy"}) == "keep"});
  };
  list_metadata(attempt_, collection.api + "/" + collection.resource, "app.kubernetes.io/managed-by=Helm",
                take);
  return objects;
}

// Only of the API versions that the manifests name: a cluster may have a thousand definitions, and another
// operator's conversion webhook may be down.
std::vector<HelmRelease::Collection> HelmRelease::custom_collections(const std::string& manifests) const {
  std::set<std::string> custom_groups;
  list_metadata(attempt_, fmt::format("{}/customresourcedefinitions", definitions_api), "",
                [&](const nlohmann::json& metadata) {
                  const auto name = text_at(metadata, {"name"});
                  custom_groups.insert(name.substr(name.find('.') + 1));
                });
  std::vector<Collection> collections;
  const auto served = attempt_.client.expect({.path = "/apis", .stop = attempt_.stop});
  for (const auto& group : array_at(served, {"groups"})) {
    if (!custom_groups.contains(text_at(group, {"name"}))) continue;
    for (const auto& version : array_at(group, {"versions"})) {
      const auto api_version = text_at(version, {"groupVersion"});
      if (manifests.find(api_version) == std::string::npos) continue;
      for (const auto& kind :
           discover_kinds(attempt_.client, api_version, attempt_.stop).value_or(std::vector<ServedKind>()))
        collections.push_back({kind.api_path, path_segment(kind.resource)});
    }
  }
  return collections;
}

std::vector<std::string> HelmRelease::workloads() const {
  std::vector<std::string> paths;
  for (const auto* resource : {"deployments", "daemonsets", "statefulsets"}) {
    for (auto& object : objects_in({"/apis/apps/v1", resource})) paths.push_back(std::move(object.path));
  }
  return paths;
}

bool HelmRelease::keep_data(const std::string& manifests) const {
  auto collections = custom_collections(manifests);
  collections.insert(collections.begin(), {{"/api/v1", "namespaces"},
                                           {"/api/v1", "persistentvolumes"},
                                           {"/api/v1", "persistentvolumeclaims"},
                                           {definitions_api, "customresourcedefinitions"}});
  bool any = false;
  for (const auto& collection : collections) {
    for (const auto& object : objects_in(collection)) {
      any = true;
      if (object.is_kept) continue;
      attempt_.require_go_on();
      attempt_.client.expect({.method = "PATCH",
                              .path = object.path,
                              .body = R"({"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}})",
                              .content_type = "application/merge-patch+json",
                              .stop = attempt_.stop});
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
    for (const auto& object : objects_in({api, resource})) attempt_.delete_object(object.path);
  }
}

}  // namespace repool::kube
