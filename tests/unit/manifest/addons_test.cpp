// A policy's add-ons, files and packages.
#include "model/text.hpp"
#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

const std::string config_map =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {word: hunter2}\n";

manifest::Loaded load_with_files(const std::string& spec, const StringMap& files = {}) {
  const TempDir folder;
  folder.write("m.yaml", small_manifest + policy_document("{" + spec + "}"));
  for (const auto& [name, content] : files) folder.write(name, content);
  return manifest::load_path(folder.path());
}

ClusterSpec cluster_with(const std::string& spec, const StringMap& files = {}) {
  const auto loaded = load_with_files(spec, files);
  CHECK(rendered(loaded) == "");
  return accepted(loaded).clusters.at(0);
}

std::string fault_with(const std::string& spec, const StringMap& files = {}) {
  const auto loaded = load_with_files(spec, files);
  CHECK_FALSE(loaded.desired);
  CHECK_MESSAGE(loaded.diagnostics.size() == 1, rendered(loaded));
  return rendered(loaded);
}

}  // namespace

TEST_CASE("a Mesh cluster gets the NetworkPolicy agent from its imageRepository, unless the policy says no") {
  const auto image_in = [](const ClusterSpec& cluster) {
    return cluster.addons.at(0).content->objects.back();
  };
  CHECK(image_in(accepted(small_manifest).clusters.at(0)) ==
        Containing{"\"registry.k8s.io/networking/kube-network-policies:v"});
  CHECK(image_in(cluster_with("imageRepository: mirror.example.com/k8s")) ==
        Containing{"\"mirror.example.com/k8s/networking/"});
  CHECK(cluster_with("enforceNetworkPolicies: false").addons.empty());
  CHECK(cluster_with("podNetwork: None").addons.empty());
  CHECK(fault_with("podNetwork: None, enforceNetworkPolicies: true") == Containing{"needs podNetwork: Mesh"});
}

TEST_CASE("S5: an add-on's objects are ordered by need, and its digest changes only with their meaning") {
  const auto addon = [](const StringMap& files) {
    return cluster_with("addons: [{name: a, manifests: [x]}]", files).addons.back();
  };
  const std::string space =
      "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: n1}}]}";
  const auto plain = addon({{"x/a.yaml", config_map}, {"x/sub/z.json", space}});
  CHECK(plain.summary == "2 objects");
  CHECK(plain.content->objects.at(0) == Containing{"Namespace"});
  CHECK(addon({{"x/b.YML",
                "\xef\xbb\xbf# Note\r\n---\r\n" + replaced_everywhere(config_map, "\n", "\r\n") + "---"},
               {"x/z.yaml", space},
               {"x/README.md", "Notes"},
               {"x/.hidden/c.yaml", "{"}}) == plain);
  CHECK(addon({{"x/a.yaml", edited(config_map, "hunter2", "other")}, {"x/z.json", space}}).digest !=
        plain.digest);
}

TEST_CASE("a bad file of an add-on is an error that gives its line, and shows none of its values") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {config_map + "data: {}\n", "x.yaml:5: key \"data\" is repeated"},
      {config_map + "---\n" + config_map, "x.yaml:6: ConfigMap \"a\" is also at x.yaml:1"},
      {edited(config_map, "hunter2", "hunter2, pin: 1234"), "x.yaml:4: data.pin is not text"},
      {config_map + "sops: {mac: x}\n", "encrypted with SOPS"},
      {edited(config_map, "{name: a}", "{generateName: a}"), "has no metadata.name"},
      {edited(config_map, "kind: ConfigMap\n", ""), "has no kind"},
      {edited(config_map, "{name: a}", "{{ .Values.name }}"), "is this a template?"},
      {edited(config_map, "hunter2}", "\"hunter2"), "x.yaml:"},
      {"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "Kustomize is not run"},
      {"# Nothing\n", "holds no Kubernetes object"}};
  for (const auto& [content, expected] : cases) {
    const auto fault = fault_with("addons: [{name: a, manifests: [x.yaml]}]", {{"x.yaml", content}});
    CHECK(fault == Containing{expected});
    CHECK(fault.find("hunter2") == std::string::npos);
  }
}

TEST_CASE("a Secret's stringData becomes data, from which a later apply can take a key out") {
  const auto cluster = cluster_with(
      "addons: [{name: a, manifests: [x.yaml]}]",
      {{"x.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: YQ==}, stringData: {b: b}}"}});
  CHECK(
      cluster.addons.back().content->objects ==
      Lines{R"({"apiVersion":"v1","data":{"a":"YQ==","b":"Yg=="},"kind":"Secret","metadata":{"name":"a"}})"});
}

TEST_CASE("a chart is in the repository or has an exact version, and values keep their order") {
  const auto helm =
      *cluster_with("addons: [{name: a, helm: {chart: ./c, valuesFiles: [v.yaml], values: {n: 2}}}]",
                    {{"c/Chart.yaml", "name: c"}, {"c/templates/_h.tpl", "{{ x }}"}, {"v.yaml", "n: 1\r\n"}})
           .addons.back()
           .content->helm;
  CHECK(helm.files == StringMap{{"Chart.yaml", "name: c"}, {"templates/_h.tpl", "{{ x }}"}});
  CHECK(helm.values == Lines{"n: 1\n", R"({"n":2})"});
  const std::string remote = "helm: {chart: 'oci://example.com/c', version: 1.2.3}";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{name: a}", "needs either helm or manifests"},
      {"{name: a, helm: {chart: c, repository: 'https://example.com'}}", "has no version"},
      {"{name: a, helm: {chart: c, repository: 'https://example.com', version: ^1.2.3}}", "an exact version"},
      {"{name: a, helm: {chart: repo/c, version: 1.2.3}}", "does not say where the chart is"},
      {"{name: a, helm: {chart: --post-renderer=x, version: 1.2.3}}", "a chart"},
      {"{name: a, helm: {chart: c, repository: 'file:///etc', version: 1.2.3}}",
       "not an http or https address"},
      {"{name: a, helm: {chart: c, repository: 'https://u:p@example.com', version: 1.2.3}}", "holds a login"},
      {"{name: a, helm: {chart: ./}}", "no folder with a Chart.yaml"},
      {"{name: a, manifests: [../x.yaml]}", "leads out of"},
      {"{name: a, manifests: ['https://example.com/x.yaml']}", "nothing is downloaded"},
      {"{name: a, manifests: [m.yaml]}", "a document for repool"},
      {"{name: network-policies, " + remote + "}", "repool's own add-on"},
      {"{name: a, timeout: 2h, " + remote + "}", "from 1s to 30m"},
      {"{name: a, " + remote + "}, {name: a, " + remote + "}", "already used"},
      {"{name: a, " + remote + "}, {name: b, beforeNodes: true, " + remote + "}", "List it first"}};
  for (const auto& [entries, expected] : cases)
    CHECK(fault_with("addons: [" + entries + "]") == Containing{expected});
}

TEST_CASE("a file changes the settings of its roles only, and an osUpgradeToken reboots too") {
  const auto plain = cluster_with("force: false");
  const auto audit =
      cluster_with("files: [{path: /etc/kubernetes/audit.yaml, source: a, mode: 600, roles: [control]}]",
                   {{"a", "\xef\xbb\xbfx = 1\r\n"}});
  CHECK(audit.settings.files ==
        std::vector<HostFile>{{"/etc/kubernetes/audit.yaml", "x = 1\n", "0600", true, false}});
  CHECK(settings_digest(audit.settings, Role::Control) != settings_digest(plain.settings, Role::Control));
  CHECK(settings_digest(audit.settings, Role::Compute) == settings_digest(plain.settings, Role::Compute));
  CHECK(cluster_with("packages: [b2, g++]") == cluster_with("packages: [g++, b2]"));
  CHECK(cluster_with("files: [{path: /etc/a, content: ''}]").settings.files.size() == 1);
  const auto upgraded = cluster_with("osUpgradeToken: 2030-01");
  CHECK(settings_digest(upgraded.settings, Role::Compute) != "");
  CHECK(upgraded.policy.reboot_token != cluster_with("osUpgradeToken: 2030-02").policy.reboot_token);
}

TEST_CASE("a file or a package that is repool's, or that a shell or apt would misread, is refused") {
  for (const std::string path :
       {"/etc/kubernetes/pki/ca.crt", "/etc/kubernetes", "/etc/containerd/config.toml",
        "/var/lib/repool/claim", "/proc/sys/vm/x", "/etc/a/../kubernetes/admin.conf", "/etc//a", "/etc/a/",
        "etc/a", "/etc/a b", "/etc/$(x)", "/etc/*"})
    CHECK(fault_with("files: [{path: '" + path + "', content: x}]") == Containing{"path"});
  CHECK(fault_with("files: [{path: /etc/a, source: a}]", {{"a", "\x7f\x01\xff"}}) == Containing{"not text"});
  CHECK(fault_with("files: [{path: /etc/a}]") == Containing{"needs either content or source"});
  CHECK(fault_with("files: [{path: /etc/a, content: x, mode: 4755}]") == Containing{"octal"});
  CHECK(fault_with("files: [{path: /etc/a, content: x}, {path: /etc/a/b, content: x}]") ==
        Containing{"collides"});
  CHECK(fault_with("files: [{path: /etc/a, source: a}]", {{"a", std::string(1100000, 'x')}}) ==
        Containing{"1 MiB"});
  for (const std::string name : {"containerd-", "-y", "a b", "tree=1", "lib*", "kubelet"})
    CHECK(fault_with("packages: ['" + name + "']") == Containing{"package"});
}

}  // namespace repool::test
