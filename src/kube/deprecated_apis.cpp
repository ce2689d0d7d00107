#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "kube/objects/fields.hpp"
#include "kube/preflight_reader.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

struct BetaRemoval {
  std::string_view version;
  int minor = 0;
};

// A resource that people write, and its beta versions that are removed.
struct OutgrownResource {
  std::string_view group;
  std::string_view stable_version;
  std::string_view kind;
  std::string_view resource;
  std::array<BetaRemoval, 3> removals;
};

constexpr std::array<BetaRemoval, 3> flow_control_betas{{{"v1beta1", 26}, {"v1beta2", 29}, {"v1beta3", 32}}};
constexpr std::array<BetaRemoval, 3> device_betas{{{"v1beta1", 38}, {"v1beta2", 39}}};

// Up to 1.32 as in the Deprecated API Migration Guide; after that as APILifecycleRemoved in k8s.io/api has
// it.
constexpr std::array<OutgrownResource, 22> outgrown_resources{{
    {"admissionregistration.k8s.io",
     "v1",
     "MutatingAdmissionPolicy",
     "mutatingadmissionpolicies",
     {{{"v1beta1", 40}}}},
    {"admissionregistration.k8s.io",
     "v1",
     "MutatingAdmissionPolicyBinding",
     "mutatingadmissionpolicybindings",
     {{{"v1beta1", 40}}}},
    {"admissionregistration.k8s.io",
     "v1",
     "ValidatingAdmissionPolicy",
     "validatingadmissionpolicies",
     {{{"v1beta1", 34}}}},
    {"admissionregistration.k8s.io",
     "v1",
     "ValidatingAdmissionPolicyBinding",
     "validatingadmissionpolicybindings",
     {{{"v1beta1", 34}}}},
    {"autoscaling",
     "v2",
     "HorizontalPodAutoscaler",
     "horizontalpodautoscalers",
     {{{"v2beta1", 25}, {"v2beta2", 26}}}},
    {"batch", "v1", "CronJob", "cronjobs", {{{"v1beta1", 25}}}},
    {"certificates.k8s.io", "v1", "ClusterTrustBundle", "clustertrustbundles", {{{"v1beta1", 40}}}},
    {"certificates.k8s.io", "v1", "PodCertificateRequest", "podcertificaterequests", {{{"v1beta1", 40}}}},
    {"discovery.k8s.io", "v1", "EndpointSlice", "endpointslices", {{{"v1beta1", 25}}}},
    {"flowcontrol.apiserver.k8s.io", "v1", "FlowSchema", "flowschemas", flow_control_betas},
    {"flowcontrol.apiserver.k8s.io", "v1", "PriorityLevelConfiguration", "prioritylevelconfigurations",
     flow_control_betas},
    {"networking.k8s.io", "v1", "IPAddress", "ipaddresses", {{{"v1beta1", 37}}}},
    {"networking.k8s.io", "v1", "ServiceCIDR", "servicecidrs", {{{"v1beta1", 37}}}},
    {"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", {{{"v1beta1", 25}}}},
    {"policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets", {{{"v1beta1", 25}}}},
    {"resource.k8s.io", "v1", "DeviceClass", "deviceclasses", device_betas},
    {"resource.k8s.io", "v1", "ResourceClaim", "resourceclaims", device_betas},
    {"resource.k8s.io", "v1", "ResourceClaimTemplate", "resourceclaimtemplates", device_betas},
    {"resource.k8s.io", "v1", "ResourceSlice", "resourceslices", device_betas},
    {"storage.k8s.io", "v1", "CSIStorageCapacity", "csistoragecapacities", {{{"v1beta1", 27}}}},
    {"storage.k8s.io", "v1", "VolumeAttributesClass", "volumeattributesclasses", {{{"v1beta1", 37}}}},
    {"storagemigration.k8s.io",
     "v1",
     "StorageVersionMigration",
     "storageversionmigrations",
     {{{"v1beta1", 40}}}},
}};

// The server that answers may be ahead of the cluster's version: in mid-upgrade, and in the sandbox.
bool may_lose_a_version(const OutgrownResource& resource, const std::optional<Version>& server) {
  constexpr int most_ahead = 3;
  return !server || std::ranges::any_of(resource.removals, [&](const BetaRemoval& removal) {
    return removal.minor > server->minor - most_ahead;
  });
}

// These move to the newer version by themselves.
bool is_control_plane_manager(const std::string& manager) {
  return manager == "kube-apiserver" || manager == "kube-controller-manager" || manager == "kube-scheduler" ||
         manager.starts_with("api-priority-and-fairness-config-");
}

// An entry stays for as long as it owns a field, even after its manager has moved to another version.
bool is_superseded(const nlohmann::json& entry, const nlohmann::json& entries) {
  return std::any_of(entries.begin(), entries.end(), [&](const nlohmann::json& other) {
    return text_at(other, {"manager"}) == text_at(entry, {"manager"}) &&
           text_at(other, {"apiVersion"}) != text_at(entry, {"apiVersion"}) &&
           text_at(other, {"time"}) > text_at(entry, {"time"});
  });
}

// The value of one label in `name{a="b",c="d"} 1`. Those that are read here need no escapes.
std::string metric_label(std::string_view sample, std::string_view name) {
  for (const char before : {'{', ','}) {
    const auto key = fmt::format("{}{}=\"", before, name);
    const auto at = sample.find(key);
    if (at == std::string_view::npos) continue;
    const auto value = sample.substr(at + key.size());
    return printable(value.substr(0, value.find('"')));
  }
  return "";
}

class ApiUseFinder {
 public:
  explicit ApiUseFinder(PreflightReader& reader) : reader_(reader) {}

  void read_metrics() {
    constexpr std::size_t longest_sample = 1024;
    std::string line;
    const auto take = [&](std::string_view piece) {
      while (true) {
        const auto end = piece.find('\n');
        line += piece.substr(0, std::min(end, longest_sample - line.size()));
        if (end == std::string_view::npos) return;
        take_sample(line);
        line.clear();
        piece.remove_prefix(end + 1);
      }
    };
    const Call call{.path = "/metrics", .stop = reader_.stop, .accept = "text/plain"};
    const auto response =
        reader_.client.stream(call, {.limit = reader_.client.limits().call, .on_data = take});
    if (reader_.is_forbidden(response, "the requests for deprecated APIs", "get /metrics")) return;
    if (!http::succeeded(response)) reader_.client.fail(call, response);
    take_sample(line);
  }

  // Never through a beta version: that request would itself count as a use. A 404 means no stable one yet.
  void read_objects(const OutgrownResource& resource) {
    std::map<const BetaRemoval*, std::vector<std::string>> users;
    const auto take = [&](const nlohmann::json& object) {
      for (const auto& removal : resource.removals) {
        for (auto& user : users_of(object, resource, removal)) users[&removal].push_back(std::move(user));
      }
    };
    const auto excuses = [&](const http::Response& response) {
      const auto what = fmt::format("the API versions of {}.{}", resource.resource, resource.group);
      return response.status == 404 || reader_.is_forbidden(response, what, "list");
    };
    reader_.client.list(
        fmt::format("/apis/{}/{}/{}", resource.group, resource.stable_version, resource.resource), take,
        {.on_restart = [&] { users.clear(); },
         .stop = reader_.stop,
         .accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json",
         .excuses = excuses});
    for (auto& [removal, names] : users) {
      std::ranges::sort(names);
      names.erase(std::unique(names.begin(), names.end()), names.end());
      use_of(api_of(resource, *removal), std::string(resource.resource), removal->minor).users =
          std::move(names);
    }
  }

  std::vector<ApiUse> uses() && {
    std::vector<ApiUse> all;
    all.reserve(uses_.size());
    for (auto& entry : uses_) all.push_back(std::move(entry.second));
    return all;
  }

 private:
  static std::string api_of(const OutgrownResource& resource, const BetaRemoval& removal) {
    return fmt::format("{}/{}", resource.group, removal.version);
  }

  static std::vector<std::string> users_of(const nlohmann::json& object, const OutgrownResource& resource,
                                           const BetaRemoval& removal) {
    std::vector<std::string> users;
    if (removal.version.empty()) return users;
    const auto api = api_of(resource, removal);
    const auto& entries = array_at(object, {"metadata", "managedFields"});
    for (const auto& entry : entries) {
      if (text_at(entry, {"apiVersion"}) != api) continue;
      const auto manager = text_at(entry, {"manager"});
      if (is_control_plane_manager(manager) || is_superseded(entry, entries)) continue;
      const auto ns = text_at(object, {"metadata", "namespace"});
      users.push_back(printable(fmt::format("{} {}{}, written by {}", resource.kind,
                                            ns.empty() ? "" : ns + "/", text_at(object, {"metadata", "name"}),
                                            manager.empty() ? "an unknown client" : manager)));
    }
    return users;
  }

  // The metric is read first, so that the server's word on the release wins over the table's.
  ApiUse& use_of(const std::string& api, const std::string& resource, int removed_in_minor) {
    return uses_.try_emplace({api, resource}, ApiUse{api, resource, removed_in_minor}).first->second;
  }

  void take_sample(std::string_view sample) {
    if (!sample.starts_with("apiserver_requested_deprecated_apis{") || trim(sample).ends_with("} 0")) return;
    // An API may be deprecated with no removal in sight, as Endpoints is.
    const auto release = parse_version(metric_label(sample, "removed_release") + ".0");
    if (!release) return;
    const auto group = metric_label(sample, "group");
    const auto api = (group.empty() ? "" : group + "/") + metric_label(sample, "version");
    use_of(api, metric_label(sample, "resource"), release->minor).requested = true;
  }

  PreflightReader& reader_;
  std::map<std::pair<std::string, std::string>, ApiUse> uses_;
};

}  // namespace

std::vector<ApiUse> read_api_uses(PreflightReader& reader, const std::optional<Version>& server) {
  ApiUseFinder finder(reader);
  finder.read_metrics();
  for (const auto& resource : outgrown_resources) {
    if (may_lose_a_version(resource, server)) finder.read_objects(resource);
  }
  return std::move(finder).uses();
}

}  // namespace repool::kube
