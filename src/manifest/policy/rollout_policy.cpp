#include "manifest/policy/rollout_policy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/policy/addons.hpp"
#include "manifest/policy/checks.hpp"
#include "manifest/policy/gates.hpp"
#include "manifest/policy/host_files.hpp"
#include "manifest/policy/local_volumes.hpp"
#include "manifest/policy/modules.hpp"
#include "manifest/policy/patches.hpp"
#include "manifest/policy/risk_names.hpp"
#include "manifest/policy/values.hpp"
#include "manifest/policy/windows.hpp"
#include "manifest/validation/ranges.hpp"
#include "manifest/validation/urls.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

void read_max_unavailable(const Field& field, Policy& policy, DiagnosticCollector& collector) {
  if (!field) return;
  if (!field.text.ends_with('%')) {
    policy.max_unavailable = field.number;
    if (field.number > 0) return;
  } else if (const auto percent = parse_count(field.text.substr(0, field.text.size() - 1));
             percent && *percent >= 1 && *percent <= 100) {
    policy.max_unavailable_percent = *percent;
    return;
  }
  collector.error(field.position, fmt::format("{} cannot be {}", field.path, in_quotes(field.text)),
                  "Give a number of nodes, with no quotes and no leading zero, or a share from 1% to 100%.");
}

DrainPolicy read_drain_policy(const Field& field, DiagnosticCollector& collector) {
  DrainPolicy drain;
  drain.timeout = read_duration(field["timeout"], drain.timeout, collector);
  drain.unreachable_timeout =
      read_duration(field["unreachableTimeout"], drain.unreachable_timeout, collector);
  drain.broken_after = read_duration(field["brokenAfter"], drain.broken_after, collector);
  if (const auto& bound = field["jobTimeout"]) drain.job_timeout = read_duration(bound, 0s, collector);
  if (const auto& surge = field["surge"]) drain.surge = surge.flag;
  drain.load_balancer_delay = read_duration(field["loadBalancerDelay"], drain.load_balancer_delay, collector);
  drain.allow_unmanaged_pods = field["allowUnmanagedPods"].flag;
  if (field["onTimeout"].text == "DeleteNode") drain.on_timeout = OnDrainTimeout::DeleteNode;
  if (drain.on_timeout == OnDrainTimeout::DeleteNode && drain.timeout == 0s) {
    collector.error(field["timeout"].position,
                    "drain.timeout of 0 with DeleteNode would delete nodes undrained",
                    "Give a longer time. To wait for ever, use `onTimeout: Wait`.");
  }
  return drain;
}

Policy read_policy_spec(const Field& spec, const YamlNode& source, KnownRiskFiles& risk_files,
                        DiagnosticCollector& collector) {
  Policy policy;
  read_max_unavailable(spec["maxUnavailable"], policy, collector);
  if (const auto& seconds = spec["minReadySeconds"]) policy.min_ready = std::chrono::seconds(seconds.number);
  policy.dead_after = read_duration(spec["deadAfter"], policy.dead_after, collector);
  if (policy.dead_after == 0s) {
    collector.error(spec["deadAfter"].position, "deadAfter must be more than 0",
                    "Give a node time to come back, such as 10m.");
  }
  if (spec["repairs"].text == "Restart") policy.repairs = Repairs::Restart;
  if (spec["repairs"].text == "None") policy.repairs = Repairs::None;
  if (const auto& interval = spec["backupInterval"]) {
    policy.backup_interval = read_duration(interval, 24h, collector);
    if (*policy.backup_interval < 10min)
      collector.error(interval.position, "backupInterval must be 10m or more",
                      "Give a longer time, such as 24h.");
  }
  if (const auto& age = spec["maxNodeAge"]) {
    policy.max_node_age = read_duration(age, 24h, collector);
    if (*policy.max_node_age < 1h)
      collector.error(age.position, "maxNodeAge must be 1h or more", "Give a longer time, such as 720h.");
  }
  policy.firewall = read_firewall(spec["firewall"], collector);
  policy.upgrade_in_place = spec["upgrade"].text == "InPlace";
  policy.reboot_token = spec["rebootToken"].text;
  // A new kernel or C library takes effect only so.
  if (const auto& token = spec["osUpgradeToken"].text; !token.empty())
    policy.reboot_token += "+os-" + sha256(token).substr(0, 8);
  policy.force = spec["force"].flag;
  policy.checks_only = spec["mode"].text == "Preflight";
  auto known = risk_files.read(spec["knownRisks"], collector);
  policy.accept_risks = read_accepted_risks(spec["acceptRisks"], known, collector);
  if (known) policy.known_risks = std::move(*known);
  policy.gates = read_gates(spec["gates"], source["gates"], collector);
  policy.drain = read_drain_policy(spec["drain"], collector);
  policy.local_volumes = read_local_volumes(spec["localVolumes"], collector);
  policy.checks = read_checks(spec["checks"], source["checks"], collector);
  policy.canary = read_canary(spec["canary"], collector);
  policy.notifications = read_notifications(spec["notifications"]);
  policy.suspended = spec["suspend"].flag;
  policy.windows = read_windows(spec["windows"], collector);
  return policy;
}

// Those that are the same for all of the manifest's clusters.
Settings read_settings(const Field& spec, const YamlNode& source, const NamedFileReader& read_named,
                       DiagnosticCollector& collector) {
  const RepositoryKind kubernetes{PackageRepository().url, "{minor}",
                                  "https://mirror.example.com/v{minor}/deb/"};
  const RepositoryKind containerd{docker_repository, "{distribution}",
                                  "https://mirror.example.com/docker/{distribution}/"};
  const auto network = read_pod_network(spec, collector);
  Settings settings{.packages = read_package_repository(spec["packageRepository"], kubernetes, collector),
                    .image_repository = read_image_repository(spec["imageRepository"], collector),
                    .network = network,
                    .patches = read_patches(spec["patches"], source["patches"], network, collector)};
  note_patched_parts(settings);
  settings.files = read_host_files(spec["files"], read_named, collector);
  settings.extra_packages = read_extra_packages(spec["packages"], collector);
  settings.os_upgrade_token = spec["osUpgradeToken"].text;
  if (const auto& field = spec["containerdRepository"])
    settings.containerd_packages = read_package_repository(field, containerd, collector);
  if (const auto& field = spec["encryptSecrets"]) {
    settings.encrypt_secrets = field.flag;
    if (field.flag && settings.has_own_encryption) {
      collector.error(
          field.position,
          "encryptSecrets is set, but a patch gives the API server its own encryption-provider-config",
          "Keep only the patch, or its Secrets could not be read.");
    }
  }
  return settings;
}

void claim_api_endpoint(const Field& field, const std::string& endpoint, const std::string& cluster,
                        ApiEndpoints& taken, DiagnosticCollector& collector) {
  if (endpoint.empty()) return;
  const auto& first = taken.try_emplace(endpoint, cluster).first->second;
  if (first == cluster) return;
  collector.error(
      field.position,
      fmt::format("clusters {} and {} have the same apiEndpoint, {}", in_quotes(first), in_quotes(cluster),
                  endpoint),
      "Give each its own. {cluster} stands for a cluster's name, as in api.{cluster}.example.com.");
}

void add_destroy_rules(const Field& document, const Policy& policy, Desired& desired) {
  if (!policy.suspended && policy.windows.empty()) return;
  auto& rules = desired.destroy_rules[document["metadata"]["name"].text] = {policy.suspended, policy.windows};
  for (const auto& name : document["spec"]["allowDestroy"].children) rules.allowed.insert(name.text);
}

CloudProviders usable_providers(const Providers& providers,
                                const std::map<std::string, ModuleSettings>& modules) {
  CloudProviders usable;
  for (const auto& [name, entry] : providers.entries) {
    if (entry.type == nullptr) continue;
    CloudProvider provider{name, std::string(entry.type->name), entry.secret};
    if (modules.contains(name)) provider.module = modules.at(name);
    if (is_usable(provider)) usable[name] = std::move(provider);
  }
  return usable;
}

}  // namespace

Policy read_rollout_policy(const Field& document, const YamlNode& source, const Providers* providers,
                           KnownRiskFiles& risk_files, ApiEndpoints& api_endpoints, Desired& desired,
                           DiagnosticCollector& collector) {
  const auto& spec = document["spec"];
  auto policy = read_policy_spec(spec, source["spec"], risk_files, collector);
  desired.any_checks_only = desired.any_checks_only || policy.checks_only;
  add_destroy_rules(document, policy, desired);
  const auto modules = read_modules(spec["providers"], source["spec"]["providers"], providers, collector);
  for (const auto& entry : modules) {
    if (entry.second != ModuleSettings()) desired.modules.insert(entry);
  }
  const auto common = read_settings(spec, source["spec"], risk_files.reader(), collector);
  const auto addons = read_addons(spec, source["spec"], common, risk_files.reader(), collector);
  // Faults show even where the manifest has no cluster. The collector keeps one of those that repeat.
  read_api_names(spec, "cluster", collector);
  for (auto& cluster : desired.clusters) {
    if (cluster.manifest != document["metadata"]["name"].text) continue;
    cluster.policy = policy;
    cluster.addons = addons;
    auto settings = common;
    settings.proxy = cluster.settings.proxy;
    std::tie(settings.api_endpoint, settings.cert_sans) = read_api_names(spec, cluster.name, collector);
    claim_api_endpoint(spec["apiEndpoint"], settings.api_endpoint, cluster.name, api_endpoints, collector);
    cluster.settings = std::move(settings);
    check_package_minor(spec["packageRepository"]["url"], cluster, collector);
    for (auto& [name, provider] : cluster.providers) {
      if (modules.contains(name)) provider.module = modules.at(name);
    }
  }
  for (const auto& name : spec["allowDestroy"].children) {
    if (!name) continue;
    desired.allow_destroy.insert(name.text);
    if (providers != nullptr)
      desired.providers_to_search[name.text].merge(usable_providers(*providers, modules));
    if (std::ranges::find(desired.clusters, name.text, &ClusterSpec::name) == desired.clusters.end())
      continue;
    collector.warn(
        name.position,
        fmt::format("allowDestroy names {}, which is still in a manifest", in_quotes(name.text)),
        "Nothing protects it from being dropped by mistake. Name it in the commit that takes it out.");
  }
  return policy;
}

}  // namespace repool::manifest
