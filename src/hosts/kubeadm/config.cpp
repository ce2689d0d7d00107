#include "hosts/kubeadm/config.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "hosts/mesh/config.hpp"
#include "hosts/ssh/script.hpp"
#include "model/error.hpp"
#include "model/releases.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/base64.hpp"
#include "support/strings.hpp"

namespace repool::hosts {
namespace {

using Json = nlohmann::json;

constexpr const char* kubeadm_api = "kubeadm.k8s.io/v1beta4";
// These four are the scripts' too.
constexpr const char* patch_folder = "/etc/repool/patches";
constexpr const char* discovery_file = "/run/repool-task/discovery.conf";
constexpr const char* issuing_folder = "/run/repool-task/pki";
constexpr const char* encryption_file = "/etc/kubernetes/pki/encryption.json";
constexpr std::array static_pods{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"};

Json patch_for(const Settings& settings, const std::string& target) {
  const auto found = settings.patches.find(target);
  return found == settings.patches.end() ? Json::object() : Json::parse(found->second);
}

// `finish` sees it patched. A patch can put anything where a list or a mapping belongs.
template <typename Finish>
Json document(const NodeSetup& node, const char* api, const char* kind, Json body, const Finish& finish) {
  try {
    body.merge_patch(patch_for(node.settings, kind));
    finish(body);
  } catch (const Json::exception& error) {
    throw Error(fmt::format("the policy's patch for {} does not fit it: {}", kind, error.what()));
  }
  body["apiVersion"] = api;
  body["kind"] = kind;
  return body;
}

void add_once(Json& list, const std::string& item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

void add_argument(Json& arguments, const std::string& name, const std::string& value) {
  const auto named = [&](const Json& argument) { return argument.at("name") == name; };
  if (std::none_of(arguments.begin(), arguments.end(), named))
    arguments.push_back({{"name", name}, {"value", value}});
}

bool is_true(const Json& document, const char* pointer) {
  const Json::json_pointer path(pointer);
  return document.contains(path) && document[path] == true;
}

std::string host_of(const std::string& endpoint) {
  const auto host = endpoint.substr(0, endpoint.rfind(':'));
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

Json cluster_document(const NodeSetup& node) {
  const auto& settings = node.settings;
  Json body{{"clusterName", node.cluster},
            {"kubernetesVersion", to_string(node.version)},
            {"controlPlaneEndpoint", fmt::format("127.0.0.1:{}", proxy_port)}};
  body["networking"] = {{"podSubnet", settings.network.pod_range},
                        {"serviceSubnet", settings.network.service_range}};
  if (!settings.image_repository.empty()) body["imageRepository"] = settings.image_repository;
  return document(node, kubeadm_api, "ClusterConfiguration", body, [&](Json& patched) {
    auto& server = patched["apiServer"];
    if (!settings.api_endpoint.empty()) add_once(server["certSANs"], host_of(settings.api_endpoint));
    for (const auto& name : settings.cert_sans) add_once(server["certSANs"], name);
    // Otherwise its watches keep a stopping API server alive until it is killed.
    add_argument(server["extraArgs"], "shutdown-watch-termination-grace-period", "2s");
    if (node.encrypts_secrets) {
      add_argument(server["extraArgs"], "encryption-provider-config", encryption_file);
      add_argument(server["extraArgs"], "encryption-provider-config-automatic-reload", "true");
    }
    if (settings.network.routed)
      add_argument(patched["controllerManager"]["extraArgs"], "allocate-node-cidrs", "false");
  });
}

Json node_document(const NodeSetup& node, const char* kind, Json body) {
  body["nodeRegistration"] = {{"name", node.name},
                              {"criSocket", "unix:///run/containerd/containerd.sock"},
                              {"taints", Json::array()}};
  body["patches"]["directory"] = patch_folder;
  return document(node, kubeadm_api, kind, body, [&](Json& patched) {
    auto& arguments = patched["nodeRegistration"]["kubeletExtraArgs"];
    add_argument(arguments, "node-ip", node.mesh_address);
    // kubeadm leaves it out where the names are the same, but a host's name can change.
    add_argument(arguments, "hostname-override", node.name);
  });
}

Json init_document(const NodeSetup& node) {
  Json body;
  body["localAPIEndpoint"]["advertiseAddress"] = node.mesh_address;
  // kubeadm insists on making a token. Each join gets its own.
  body["bootstrapTokens"].push_back({{"ttl", "1s"}});
  return node_document(node, "InitConfiguration", body);
}

std::string as_documents(const std::vector<Json>& documents) {
  std::vector<std::string> texts;
  texts.reserve(documents.size());
  for (const auto& one : documents) texts.push_back(one.dump());
  // Begun so, it is not taken for a single JSON value.
  return "---\n" + join(texts, "\n---\n");
}

Json certificate_document(const NodeSetup& node) {
  auto cluster = cluster_document(node);
  for (const auto& name : node.own_names) add_once(cluster["apiServer"]["certSANs"], name);
  cluster["certificatesDir"] = issuing_folder;
  return cluster;
}

std::string no_proxy_list(const NodeSetup& node) {
  const auto& settings = node.settings;
  std::vector<std::string> names{"localhost",
                                 "127.0.0.1",
                                 "::1",
                                 ".svc",
                                 ".cluster.local",
                                 node.network,
                                 settings.network.pod_range,
                                 settings.network.service_range};
  for (const auto& name : split(settings.proxy.no_proxy, ',')) names.emplace_back(trim(name));
  return join(names, ",");
}

// An ended minor's folder may keep a key that has expired, though the same key has been extended.
std::string newest_key_url(const PackageRepository& packages) {
  if (packages.url != PackageRepository().url) return "";
  return absl::StrReplaceAll(packages.url,
                             {{"{minor}", fmt::format("1.{}", newest_release().newest.minor)}}) +
         "Release.key";
}

PackageRepository containerd_repository(const Settings& settings) {
  const bool has_mirror = settings.packages.url != PackageRepository().url;
  return settings.containerd_packages.value_or(PackageRepository{.url = has_mirror ? "" : docker_repository});
}

// What differs from node to node, or has to reach a node whatever the cluster's ConfigMap says.
Json kubelet_patch(const NodeSetup& node) {
  Json patch{{"address", node.mesh_address}, {"serverTLSBootstrap", true}};
  const auto theirs = patch_for(node.settings, "KubeletConfiguration");
  for (const auto& field : theirs.items()) patch.erase(field.key());
  return patch;
}

// Takes "USER:PASSWORD@" out of the URL, and gives it as a line of apt's auth.conf, or nothing.
std::string take_login(std::string& url) {
  const std::string given = url;
  const UrlParts parts(given);
  if (!parts.scheme || !parts.login) return "";
  const auto server = fmt::format("{}://{}", *parts.scheme, parts.host_and_port);
  url = server + std::string(parts.path);
  const auto colon = parts.login->find(':');
  const auto user = percent_decoded(parts.login->substr(0, colon));
  const auto password =
      colon == std::string_view::npos ? "" : percent_decoded(parts.login->substr(colon + 1));
  if ((user + password).find_first_of(" \t\r\n") != std::string::npos)
    throw Error("apt takes no blanks in the package repository's user or password");
  return fmt::format("machine {} login {}{}{}", server, user, password.empty() ? "" : " password ", password);
}

// It goes into a line of a configuration file, where these would end it or begin more.
std::string as_one_word(std::string text, const char* what) {
  if (text.find_first_of(" \t\r\n\"'\\") != std::string::npos)
    throw Error(fmt::format("{} may not have blanks, quotes or backslashes", what));
  return text;
}

std::string host_file_lines(const NodeSetup& node) {
  std::string lines;
  for (const auto& file : node.settings.files) {
    if (file.is_for(node.role))
      lines += fmt::format("{} {} {}\n", file.mode, file.path, encode_base64(file.content));
  }
  return lines;
}

}  // namespace

std::string init_config(const NodeSetup& node) {
  const auto as_patched = [](Json&) {};
  return as_documents(
      {init_document(node), cluster_document(node),
       document(node, "kubelet.config.k8s.io/v1beta1", "KubeletConfiguration", Json::object(), as_patched),
       document(node, "kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration", Json::object(),
                as_patched)});
}

std::string join_config(const NodeSetup& node) {
  Json body;
  body["discovery"]["file"]["kubeConfigPath"] = discovery_file;
  if (node.role == Role::Control)
    body["controlPlane"]["localAPIEndpoint"]["advertiseAddress"] = node.mesh_address;
  auto joining = node_document(node, "JoinConfiguration", body);
  // One patch serves both roles, and this field alone would make a control node.
  if (node.role != Role::Control) joining.erase("controlPlane");
  return as_documents({joining});
}

std::string upgrade_config(const NodeSetup& node) {
  Json body;
  body["apply"]["forceUpgrade"] = true;
  body["apply"]["patches"]["directory"] = body["node"]["patches"]["directory"] = patch_folder;
  const bool has_dns = !is_true(cluster_document(node), "/dns/disabled");
  return as_documents({document(node, kubeadm_api, "UpgradeConfiguration", body, [&](Json& patched) {
    auto& ignored = patched["apply"]["ignorePreflightErrors"];
    if (std::find(ignored.begin(), ignored.end(), "all") != ignored.end()) return;
    // It gives a pod 15 seconds to run, on nodes that may be drained or full.
    add_once(ignored, "CreateJob");
    if (has_dns) return;
    add_once(ignored, "CoreDNSUnsupportedPlugins");
    add_once(ignored, "CoreDNSMigration");
  })});
}

std::string certificate_config(const NodeSetup& node) {
  return as_documents({init_document(node), certificate_document(node)});
}

std::string kubeconfig_text(const std::string& name, const std::string& server, const std::string& authority,
                            const StringMap& user, const std::string& user_name) {
  const auto quoted = [](const std::string& text) { return Json(text).dump(); };
  auto text = fmt::format(
      "apiVersion: v1\nkind: Config\ncurrent-context: {0}\n"
      "clusters:\n- name: {0}\n  cluster:\n    server: {1}\n    certificate-authority-data: {2}\n"
      "contexts:\n- name: {0}\n  context:\n    cluster: {0}\n    user: {3}\n"
      "users:\n- name: {3}\n  user:\n",
      quoted(name), quoted(server), encode_base64(authority), quoted(name + "-" + user_name));
  for (const auto& [field, value] : user) text += fmt::format("    {}: {}\n", field, value);
  return text;
}

StringMap system_values(const NodeSetup& node) {
  const auto& settings = node.settings;
  const auto kubelet = patch_for(settings, "KubeletConfiguration");
  auto url = settings.packages.url;
  const auto login = take_login(url);
  auto containerd = containerd_repository(settings);
  const auto containerd_login = take_login(containerd.url);
  return {
      {"version", number_of(node.version)},
      {"repository_key_url", newest_key_url(settings.packages)},
      {"containerd_url", as_one_word(containerd.url, "the containerd repository's URL")},
      {"containerd_login", containerd_login},
      {"containerd_key", containerd.key},
      {"containerd_trusted", shell_flag(containerd.trusted)},
      {"containerd_tested", number_of(release_of(node.version).containerd)},
      {"containerd_required", number_of(required_containerd(node.version))},
      {"containerd_series", containerd_series},
      {"keep_cgroup_v1", shell_flag(kubelet.contains("failCgroupV1") && kubelet["failCgroupV1"] == false)},
      {"repository_url", as_one_word(url, "the package repository's URL")},
      {"repository_login", login},
      {"repository_key", settings.packages.key},
      {"repository_trusted", shell_flag(settings.packages.trusted)},
      {"proxy", as_one_word(settings.proxy.endpoint, "the proxy's address")},
      {"no_proxy_list", as_one_word(no_proxy_list(node), "a name in noProxy")},
      {"image_repository", as_one_word(settings.image_repository, "the image repository")},
      {"host_files", host_file_lines(node)},
      {"extra_packages", join(settings.extra_packages, " ")},
      {"os_upgrade_token", encode_base64(settings.os_upgrade_token)},
      {"routed", shell_flag(settings.network.routed)},
      {"keep_swap", shell_flag(kubelet.contains("failSwapOn") && kubelet["failSwapOn"] == false)}};
}

StringMap node_values(const NodeSetup& node) {
  StringMap values{{"role", to_string(node.role)},
                   {"settings", settings_digest(node.settings, node.role)},
                   {"kubelet_patch", kubelet_patch(node).dump()},
                   {"sets_resolv_conf",
                    shell_flag(!patch_for(node.settings, "KubeletConfiguration").contains("resolvConf"))},
                   {"has_kube_proxy", shell_flag(has_kube_proxy(node))},
                   {"pod_patches", ""},
                   {"certificate_config", ""},
                   {"api_names", ""},
                   {"restore_tool", ""}};
  if (node.role != Role::Control) return values;
  for (const auto* pod : static_pods) {
    if (const auto patch = patch_for(node.settings, pod); !patch.empty())
      values["pod_patches"] += fmt::format("{} {}\n", pod, patch.dump());
  }
  values["certificate_config"] = certificate_config(node);
  values["api_names"] = certificate_document(node)["apiServer"]["certSANs"].dump();
  values["restore_tool"] = make_tool("restore");
  return values;
}

std::string component_arguments(const NodeSetup& node) {
  const auto patch = patch_for(node.settings, "ClusterConfiguration");
  const StringMap sections{{"etcd", "/etcd/local"},
                           {"kube-apiserver", "/apiServer"},
                           {"kube-controller-manager", "/controllerManager"},
                           {"kube-scheduler", "/scheduler"}};
  std::string lines;
  for (const auto& [component, section] : sections) {
    const Json::json_pointer list(section + "/extraArgs");
    if (!patch.contains(list)) continue;
    for (const auto& argument : patch[list]) {
      const auto line =
          fmt::format("{} --{}={}", component, argument.value("name", ""), argument.value("value", ""));
      if (line.find('\n') == std::string::npos) lines += line + '\n';
    }
  }
  return lines;
}

bool has_kube_proxy(const NodeSetup& node) {
  const auto skipped = init_document(node).value("skipPhases", Json::array());
  const auto skips = [&](const char* phase) {
    return std::find(skipped.begin(), skipped.end(), phase) != skipped.end();
  };
  return !is_true(cluster_document(node), "/proxy/disabled") && !skips("addon") && !skips("addon/kube-proxy");
}

}  // namespace repool::hosts
