#include <nlohmann/json.hpp>

#include "hosts/kubeadm/config.hpp"
#include "model/text.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

using namespace hosts;
using nlohmann::json;

NodeSetup control_setup() {
  return {.cluster = "prod",
          .network = "192.168.2.0/24",
          .version = {1, 34, 3},
          .name = "n1",
          .role = Role::Control,
          .mesh_address = "192.168.2.1",
          .own_names = {"one.example.com", "192.0.2.1"}};
}

json of_kind(const std::string& config, const std::string& kind) {
  for (const auto& line : split(config, '\n')) {
    if (line != "---" && json::parse(line)["kind"] == kind) return json::parse(line);
  }
  return {};
}

Lines arguments_in(const json& list) {
  Lines arguments;
  for (const auto& one : list)
    arguments.push_back(one["name"].get<std::string>() + '=' + one["value"].get<std::string>());
  return arguments;
}

TEST_CASE("a node is known by its machine's name and its mesh address, and kubeadm adds no taint") {
  auto node = control_setup();
  auto joining = of_kind(join_config(node), "JoinConfiguration");
  CHECK(joining["nodeRegistration"]["name"] == "n1");
  CHECK(joining["nodeRegistration"]["taints"] == json::array());
  CHECK(joining["controlPlane"]["localAPIEndpoint"]["advertiseAddress"] == "192.168.2.1");
  CHECK(arguments_in(joining["nodeRegistration"]["kubeletExtraArgs"]) ==
        Lines{"node-ip=192.168.2.1", "hostname-override=n1"});

  node.role = Role::Compute;
  node.settings.patches["JoinConfiguration"] = R"({"controlPlane":{}})";
  CHECK_FALSE(of_kind(join_config(node), "JoinConfiguration").contains("controlPlane"));
}

TEST_CASE(
    "a kubelet listens on its mesh address and asks for a serving certificate, unless a patch says "
    "otherwise") {
  auto node = control_setup();
  auto values = node_values(node);
  CHECK((json::parse(values["kubelet_patch"]) ==
         json{{"address", "192.168.2.1"}, {"serverTLSBootstrap", true}}));
  CHECK(values["sets_resolv_conf"] == "yes");
  node.settings.patches["KubeletConfiguration"] =
      R"({"address":"::","resolvConf":"/r","serverTLSBootstrap":false})";
  values = node_values(node);
  CHECK(values["kubelet_patch"] == "{}");
  CHECK(values["sets_resolv_conf"].empty());
}

TEST_CASE("a site that has its own Kubernetes packages is sent neither to Docker nor to pkgs.k8s.io") {
  auto node = control_setup();
  CHECK(system_values(node)["containerd_url"] == docker_repository);
  CHECK(system_values(node)["repository_key_url"] ==
        "https://pkgs.k8s.io/core:/stable:/v1.38/deb/Release.key");
  node.settings.packages.url = "https://mirror.example.com/v{minor}/";
  CHECK(system_values(node)["containerd_url"].empty());
  CHECK(system_values(node)["repository_key_url"].empty());
  node.settings.containerd_packages = {.url = "https://me:secret@mirror.example.com/{distribution}/"};
  CHECK(system_values(node)["containerd_url"] == "https://mirror.example.com/{distribution}/");
  CHECK(system_values(node)["containerd_login"] ==
        "machine https://mirror.example.com login me password secret");
}

TEST_CASE("each component's own extraArgs are handed to the check before an upgrade") {
  auto node = control_setup();
  node.settings.patches["ClusterConfiguration"] = R"({"apiServer":{"extraArgs":[{"name":"a","value":"1 2"}]},
    "etcd":{"local":{"extraArgs":[{"name":"b"}]}},"scheduler":{"extraArgs":null}})";
  CHECK(component_arguments(node) == "etcd --b=\nkube-apiserver --a=1 2\n");
}

TEST_CASE("a patch that replaces a list keeps what repool needs in it, and may set those arguments itself") {
  auto node = control_setup();
  node.settings.patches = {
      {"ClusterConfiguration", R"({"controllerManager":{"extraArgs":[{"name":"v","value":"2"}]},
        "apiServer":{"extraArgs":[{"name":"shutdown-watch-termination-grace-period","value":"9s"}]}})"},
      {"KubeletConfiguration", R"({"maxPods":200})"}};
  auto cluster = of_kind(init_config(node), "ClusterConfiguration");
  CHECK(arguments_in(cluster["controllerManager"]["extraArgs"]) == Lines{"v=2", "allocate-node-cidrs=false"});
  CHECK(arguments_in(cluster["apiServer"]["extraArgs"]) ==
        Lines{"shutdown-watch-termination-grace-period=9s"});
  CHECK(cluster["kubernetesVersion"] == "v1.34.3");
  CHECK(of_kind(init_config(node), "KubeletConfiguration")["maxPods"] == 200);
}

TEST_CASE("for another CNI, Kubernetes hands out the pod ranges") {
  auto node = control_setup();
  node.settings.network.routed = false;
  CHECK_FALSE(of_kind(init_config(node), "ClusterConfiguration").contains("controllerManager"));
  CHECK(system_values(node).at("routed").empty());
}

TEST_CASE("a patch of the wrong shape is named") {
  auto node = control_setup();
  node.settings.patches["ClusterConfiguration"] = R"({"apiServer":{"extraArgs":{"v":"2"}}})";
  CHECK(error_of([&] { init_config(node); }) == Naming{"patch", "ClusterConfiguration"});
}

TEST_CASE("a host's own names go into its certificate, and not into the whole cluster's configuration") {
  auto node = control_setup();
  node.settings.api_endpoint = "[2001:db8::1]:443";
  node.settings.cert_sans = {"api.example.com", "192.0.2.1"};
  const auto names = [](const std::string& config) {
    return of_kind(config, "ClusterConfiguration")["apiServer"]["certSANs"].get<Lines>();
  };
  CHECK(names(init_config(node)) == Lines{"2001:db8::1", "api.example.com", "192.0.2.1"});
  CHECK(names(certificate_config(node)) ==
        Lines{"2001:db8::1", "api.example.com", "192.0.2.1", "one.example.com"});
}

TEST_CASE("an upgrade checks CoreDNS only where there is one") {
  auto node = control_setup();
  const auto ignored = [&] {
    return of_kind(upgrade_config(node), "UpgradeConfiguration")["apply"]["ignorePreflightErrors"]
        .get<Lines>();
  };
  CHECK(ignored() == Lines{"CreateJob"});
  node.settings.patches["ClusterConfiguration"] = R"({"dns":{"disabled":true}})";
  CHECK(ignored() == Lines{"CreateJob", "CoreDNSUnsupportedPlugins", "CoreDNSMigration"});
}

TEST_CASE("kube-proxy is not brought back where it was turned off") {
  auto node = control_setup();
  CHECK(has_kube_proxy(node));
  node.settings.patches = {{"ClusterConfiguration", R"({"proxy":{"disabled":true}})"}};
  CHECK_FALSE(has_kube_proxy(node));
  node.settings.patches = {{"InitConfiguration", R"({"skipPhases":["addon/kube-proxy"]})"}};
  CHECK_FALSE(has_kube_proxy(node));
}

TEST_CASE("packages come from the version's own repository, and the cluster's ranges bypass the proxy") {
  auto node = control_setup();
  node.settings.proxy = {"http://proxy.example.com:3128", "a.example.com, b.example.com"};
  auto values = system_values(node);
  CHECK(values["version"] == "1.34.3");
  CHECK(values["repository_url"] == "https://pkgs.k8s.io/core:/stable:/v{minor}/deb/");
  CHECK(values["no_proxy_list"] ==
        Containing{",192.168.2.0/24,10.244.0.0/16,10.96.0.0/12,a.example.com,b.example.com"});

  node.settings.packages.url = "http://a/ ./\ndeb [trusted=yes] http://b/";
  CHECK(error_of([&] { system_values(node); }) == Naming{"URL", "blanks"});
}

TEST_CASE("S30: the package repository's password is kept out of its URL") {
  auto node = control_setup();
  node.settings.packages.url = "https://me:p%40ss:%@mirror.example.com:8443/a@b/";
  auto values = system_values(node);
  CHECK(values["repository_url"] == "https://mirror.example.com:8443/a@b/");
  CHECK(values["repository_login"] == "machine https://mirror.example.com:8443 login me password p@ss:%");
  node.settings.packages.url = "https://mirror.example.com/a@b/";
  CHECK(system_values(node).at("repository_login").empty());
}

TEST_CASE("only control nodes get patches for static pods") {
  auto node = control_setup();
  node.settings.patches = {{"etcd", R"({"metadata":{"labels":{"a":"b\nc"}}})"},
                           {"KubeletConfiguration", "{}"}};
  CHECK(node_values(node).at("pod_patches") == "etcd " + node.settings.patches["etcd"] + '\n');
  node.role = Role::Compute;
  CHECK(node_values(node).at("pod_patches").empty());
}

}  // namespace
}  // namespace repool::test
