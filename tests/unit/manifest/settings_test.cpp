#include <fmt/format.h>

#include "support/log.hpp"
#include "support/system.hpp"
#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

std::string with_policy(const std::string& fields) {
  return small_manifest + policy_document("{" + fields + "}");
}
Settings settings_from(const std::string& fields) {
  return accepted(with_policy(fields)).clusters.at(0).settings;
}

// The fields of a policy, and a part of the one error that they give.
void check_policy_errors(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& each : cases) {
    CAPTURE(each.first);
    std::string diagnostic;
    CHECK_NOTHROW(diagnostic = only_error(with_policy(each.first)));
    CHECK(diagnostic == Containing{each.second});
  }
}

std::string with_proxy(const std::string& fields) {
  return edited(small_manifest,
                "        pools:", "        installationProxy: {" + fields + "}\n        pools:");
}

std::string with_second_cluster(const std::string& text) {
  return edited(text, "    clusters:\n",
                "    clusters:\n      - {name: dev, version: 1.34.3, network: 192.0.2.0/24, pools: {control: "
                "[control], compute: []}}\n");
}

constexpr const char* public_key_text =
    R"("-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmQ==\n-----END PGP PUBLIC KEY BLOCK-----")";

TEST_CASE("each static host has its login, under its canonical endpoint") {
  const auto text = edited(full_manifest, "host.example.com, secretRef: {name: ssh}",
                           "Host.Example.com., secretRef: {name: other, namespace: infra}");
  std::map<std::string, HostLogin> logins;
  const auto desired = accepted(text);
  for (const auto& pool : desired.clusters.at(0).pools) logins.insert(pool.logins.begin(), pool.logins.end());
  CHECK(logins == std::map<std::string, HostLogin>{
                      {"198.51.100.1", {"198.51.100.1", 2222, "admin", {"ssh"}}},
                      {"2001:db8::1", {"2001:db8::1", 0, "root", {"ssh"}}},
                      {"host.example.com", {"host.example.com", 0, "root", {"other", "infra"}}}});
}

TEST_CASE("S30: no part of a login can pass as an option or a path") {
  const std::vector<std::pair<std::string, std::string>> edits{
      {"username: admin", "username: -v"},
      {"username: admin", "username: a b"},
      {"endpoint: 198.51.100.1", "endpoint: -v"},
      {"endpoint: 198.51.100.1", "endpoint: me@host"},
      {"{name: ssh}", "{name: ../ssh}"},
      {"{name: ssh}", "{name: ..}"},
      {"{name: ssh}", "{name: -v}"},
      {"{name: ssh}", "{name: ssh, namespace: a/b}"}};
  for (const auto& edit : edits) {
    CAPTURE(edit.second);
    CHECK(only_error(edited(full_manifest, edit.first, edit.second)) ==
          Containing{"nodePools.static[rack].nodes[0]."});
  }
}

TEST_CASE("a proxy is used only with an endpoint, and a mode other than off") {
  const auto proxy = [](const std::string& fields) {
    return accepted(with_proxy(fields) + policy_document("{}")).clusters.at(0).settings.proxy;
  };
  CHECK(proxy("mode: default, endpoint: 'proxy.example.com:3128/', noProxy: 'b.example, "
              ".A.example,,10.0.0.0/8'") ==
        InstallationProxy{"http://proxy.example.com:3128", ".a.example,10.0.0.0/8,b.example"});
  CHECK(proxy("mode: off, endpoint: 'http://proxy.example.com', noProxy: a") == InstallationProxy{});
  CHECK(proxy("mode: default, noProxy: a") == InstallationProxy{});
  CHECK(only_error(with_proxy("mode: on, endpoint: 'http://a b'")) == Containing{"not an http or https URL"});
  CHECK(only_error(with_proxy("mode: on, endpoint: 'http://a', noProxy: 'a;b'")) ==
        Containing{"\"a;b\", which is no host"});
}

TEST_CASE("S30: a password in a URL is a warning, and is shown nowhere") {
  for (const auto& text :
       {with_proxy("mode: on, endpoint: 'http://ada:hunter2@proxy.example.com'"),
        with_proxy("mode: on, endpoint: 'ada:hunter2@proxy.example.com'"),
        with_policy("packageRepository: {url: 'https://ada:hunter2@mirror.example.com'}")}) {
    const auto warning = only_warning(text);
    CHECK(warning == Containing{"holds a password"});
    CHECK(warning.find("hunter2") == std::string::npos);
  }
  CHECK(log::redact("cannot reach http://ada:hunter2@proxy.example.com").find("hunter2") ==
        std::string::npos);
  CHECK(refusal(with_proxy("mode: on, endpoint: 'http://ada:hunter 3@a'")).find("hunter") ==
        std::string::npos);
}

TEST_CASE("S30: a password in a manifest cannot blank the words of a plan") {
  only_warning(with_proxy("mode: on, endpoint: 'http://ada:remove@proxy.example.com'"));
  CHECK(log::redact("3 to remove") == "3 to remove");
}

TEST_CASE("a static host in one of the cluster's own ranges is a warning") {
  const auto example = read_file(REPOOL_SOURCE_DIR "/examples/manifests/static/manifest.yaml");
  const auto network = accepted(example).clusters.at(0).network;
  CHECK(only_warning(edited(example, network, "203.0.113.0/24")) == Containing{"lies in 203.0.113.0/24"});
}

TEST_CASE("S3: spelled-out settings and logins equal the defaults") {
  CHECK(accepted(with_policy(
            "rebootToken: '', apiEndpoint: '', certSANs: [], imageRepository: registry.k8s.io, "
            "packageRepository: {url: 'https://pkgs.k8s.io/core:/stable:/v{minor}/deb', trusted: no}, "
            "podRange: 10.244.0.0/16, serviceRange: 10.96.0.0/12, podNetwork: Mesh, patches: {etcd: {}, "
            "KubeletConfiguration: null}")) == accepted(small_manifest));
  CHECK(accepted(edited(edited(full_manifest, "- name: attic", "- name: attic\n        sshPort: 22"),
                        "host.example.com,", "host.example.com, username: root,")) ==
        accepted(full_manifest));
}

TEST_CASE("S5: a rebootToken is the text that was written, with or without quotes") {
  for (const std::string token : {"2027-01-05", "1.30", "007", "yes"}) {
    CHECK(accepted(with_policy("rebootToken: " + token)).clusters.at(0).policy.reboot_token == token);
    CHECK(accepted(with_policy("rebootToken: '" + token + "'")).clusters.at(0).policy.reboot_token == token);
  }
}

TEST_CASE("an apiEndpoint becomes HOST:PORT") {
  const auto endpoint = [](const std::string& text) {
    return settings_from("apiEndpoint: '" + text + "'").api_endpoint;
  };
  CHECK(endpoint("API.example.com") == "api.example.com:6443");
  CHECK(endpoint("203.0.113.1:443") == "203.0.113.1:443");
  CHECK(endpoint("2001:DB8:0::1") == "[2001:db8::1]:6443");
  CHECK(endpoint("[2001:db8::1]") == "[2001:db8::1]:6443");
  CHECK(endpoint("[2001:db8::1]:443") == "[2001:db8::1]:443");
  for (const std::string bad :
       {"https://a.example", "a:0", "a:65536", "a:", ":1", "[a]:1", "{name}.example", "-a"})
    check_policy_errors({{"apiEndpoint: '" + bad + "'", "apiEndpoint is not HOST or HOST:PORT"}});
}

TEST_CASE("{cluster} gives each cluster its own names, and two clusters cannot share an endpoint") {
  const auto desired =
      accepted(with_second_cluster(with_policy("apiEndpoint: '{cluster}.example.com', certSANs: [b.example, "
                                               "'*.{cluster}.example', B.example., '2001:DB8::1']")));
  CHECK(desired.clusters.at(0).settings.api_endpoint == "dev.example.com:6443");
  CHECK(desired.clusters.at(1).settings.api_endpoint == "prod.example.com:6443");
  CHECK(desired.clusters.at(1).settings.cert_sans == Lines{"*.prod.example", "2001:db8::1", "b.example"});
  CHECK(only_error(with_second_cluster(with_policy("apiEndpoint: a.example"))) ==
        Containing{R"(clusters "dev" and "prod" have the same apiEndpoint, a.example:6443)"});
  CHECK(only_error(with_policy("apiEndpoint: a.example") + "---\n" + full_manifest +
                   policy_document("{apiEndpoint: 'a.example:6443'}", "wide")) ==
        Containing{"have the same apiEndpoint"});
  CHECK(only_error(with_second_cluster(with_policy("certSANs: ['a:1']"))) ==
        Containing{"certSANs[0] is not an IP address"});
}

TEST_CASE("packages come from https or a file, and over plain http only with a key or on trust") {
  CHECK(settings_from("packageRepository: {url: 'file:///srv/{minor}'}").packages ==
        PackageRepository{"file:///srv/{minor}/"});
  CHECK(settings_from("packageRepository: {url: 'http://m.example/', trusted: true}").packages.trusted);
  CHECK(
      settings_from(fmt::format("packageRepository: {{url: 'http://m.example/', key: {}}}", public_key_text))
          .packages.key.ends_with("KEY BLOCK-----\n"));
  CHECK(settings_from("imageRepository: 'r.example:5000/k8s/'").image_repository == "r.example:5000/k8s");
  check_policy_errors(
      {{"packageRepository: {url: 'http://m.example/'}", "is plain http"},
       {"packageRepository: {url: 'ftp://m.example/'}", "not an https, http or file URL"},
       {"packageRepository: {url: 'file://srv/debs'}", "not an https, http or file URL"},
       {"packageRepository: {url: 'https://m.example/ main'}", "percent-encode spaces"},
       {"packageRepository: {url: 'https://m.example/{version}'}", "only placeholder is {minor}"},
       {"packageRepository: {key: /etc/apt/k.gpg}", "not an armoured OpenPGP public key"},
       {fmt::format("packageRepository: {{trusted: true, key: {}}}", public_key_text),
        "both key and trusted"},
       {"imageRepository: 'https://r.example'", "not a registry"},
       {"imageRepository: 'r.example/k8s:v1'", "not a registry"}});
}

TEST_CASE("containerd's repository has its own placeholder, and the same rules") {
  CHECK_FALSE(settings_from("").containerd_packages);
  CHECK(settings_from("containerdRepository: {url: 'https://m.example.com/{distribution}'}")
            .containerd_packages == PackageRepository{.url = "https://m.example.com/{distribution}/"});
  check_policy_errors({{"containerdRepository: {url: 'https://m.example.com/{minor}'}", "{distribution}"},
                       {"containerdRepository: {url: 'http://m.example.com/'}", "plain http"},
                       {"backupInterval: 1m", "10m or more"}});
}

TEST_CASE("maxNodeAge is off unless it is given, and is an hour or more") {
  CHECK_FALSE(accepted(with_policy("")).clusters.at(0).policy.max_node_age);
  CHECK(accepted(with_policy("maxNodeAge: 1h")).clusters.at(0).policy.max_node_age == 1h);
  check_policy_errors({{"maxNodeAge: 59m", "1h or more"},
                       {"maxNodeAge: '0'", "1h or more"},
                       {"maxNodeAge: 30d", "maxNodeAge"},
                       {"maxNodeAge: 99999h", "ten years"}});
}

TEST_CASE("a firewall's sources are IPv4 ranges in any order, and a list that is given is never empty") {
  const auto read = [](const std::string& fields) {
    return accepted(with_policy(fields)).clusters.at(0).policy.firewall;
  };
  CHECK_FALSE(read("").any());
  CHECK(read("firewall: {sshSources: [203.0.113.7/32, 192.0.2.0/24, 203.0.113.7/32]}") ==
        FirewallSources{{"192.0.2.0/24", "203.0.113.7/32"}, {}});
  CHECK(read("firewall: {apiSources: [0.0.0.0/0]}") == FirewallSources{{}, {"0.0.0.0/0"}});
  check_policy_errors({{"firewall: {sshSources: [192.0.2.7/24]}", "192.0.2.0/24"},
                       {"firewall: {sshSources: [192.0.2.7]}", "not an IPv4 range"},
                       {"firewall: {sshSources: [192.0.2.0/33]}", "not an IPv4 range"},
                       {"firewall: {apiSources: ['2001:db8::/32']}", "not an IPv4 range"},
                       {"firewall: {apiSources: ['']}", "apiSources"},
                       {"firewall: {apiSources: [null]}", "apiSources"},
                       {"firewall: {sshSources: []}", "sshSources"},
                       {"firewall: {sshSources: }", "sshSources"},
                       {"firewall: {sshSource: [192.0.2.0/24]}", "sshSources"},
                       {"firewall: {sshSources: [" + repeated("192.0.2.0/24, ", 26) + "]}", "25"}});
}

TEST_CASE("S3: only encryptSecrets: true reconfigures anything, and only control nodes") {
  CHECK(settings_digest(settings_from("encryptSecrets: false"), Role::Control).empty());
  CHECK(settings_digest(settings_from("encryptSecrets: true"), Role::Compute).empty());
  CHECK_FALSE(settings_digest(settings_from("encryptSecrets: true"), Role::Control).empty());
}

TEST_CASE("a patch can take encryption and etcd's version out of repool's hands") {
  const std::string own =
      "patches: {ClusterConfiguration: {apiServer: {extraArgs: [{name: encryption-provider-config, value: "
      "/e}]}}}";
  CHECK(settings_from(own).has_own_encryption);
  CHECK_FALSE(settings_from("").has_own_encryption);
  check_policy_errors({{own + ", encryptSecrets: true", "its own encryption-provider-config"}});
  CHECK(settings_from("patches: {ClusterConfiguration: {etcd: {local: {imageTag: 3.5.32-0}}}}").etcd_tag ==
        "3.5.32-0");
  CHECK_FALSE(
      settings_from("patches: {etcd: {spec: {containers: [{name: etcd, image: mine}]}}}").etcd_tag.empty());
}

TEST_CASE("the mesh has to be clear of the policy's ranges, not of the default ones") {
  const auto moved = with_policy("podRange: 172.16.0.0/16, serviceRange: 172.17.0.0/20, podNetwork: None");
  CHECK(accepted(edited(moved, "192.0.2.0/24", "10.244.0.0/24")).clusters.at(0).settings.network ==
        PodNetwork{"172.16.0.0/16", "172.17.0.0/20", false});
  check_policy_errors({{"podRange: 192.0.0.0/16", "network overlaps the pod range, 192.0.0.0/16"},
                       {"serviceRange: 192.0.2.128/25", "network overlaps the service range"},
                       {"podRange: 10.0.0.0/8", "overlaps the service range, 10.96.0.0/12"},
                       {"serviceRange: 10.244.1.0/24", "the pod range, 10.244.0.0/16, overlaps"},
                       {"podRange: 'fd00::/48'", "not an IPv4 range"},
                       {"podRange: 172.16.0.1/16", "Did you mean \"172.16.0.0/16\"?"},
                       {"podRange: 172.16.0.0/25", "podRange is too small"},
                       {"serviceRange: 11.0.0.0/8", "serviceRange is too large"},
                       {"podNetwork: none", "Did you mean \"None\"?"}});
}

TEST_CASE("the pod range needs a /24 for each node") {
  CHECK(load_text(with_policy("podRange: 172.16.0.0/20")).diagnostics.empty());
  check_policy_errors({{"podRange: 172.16.0.0/21", R"(has room for 8 nodes, but cluster "prod" has 15)"}});
  CHECK(only_warning(edited(with_policy("podRange: 172.16.0.0/20"), "count: 2",
                            "autoscaler: {min: 2, max: 4}")) == Containing{"can grow to 17"});
}

TEST_CASE("S5: a patch is JSON with sorted keys and YAML's types") {
  const auto patches =
      settings_from(
          R"(patches: {KubeletConfiguration: {z: "1.30", y: 1.5, x: 0644, w: -3, v: true, u: 'true', t: null, s: 100Mi, r: 1.2.3, q: [0x10, 1e3, off, {}], p: größe}, etcd: {spec: {priority: 1}}})")
          .patches;
  CHECK(
      patches ==
      StringMap{
          {"KubeletConfiguration",
           R"({"p":"größe","q":[16,1000,false,{}],"r":"1.2.3","s":"100Mi","t":null,"u":"true","v":true,"w":-3,"x":420,"y":1.5,"z":"1.30"})"},
          {"etcd", R"({"spec":{"priority":1}})"}});
  CHECK(only_warning(with_policy("patches: {etcd: {spec: {a: 1.30}}}")) ==
        Containing{"patches.etcd.spec.a is read as the number 1.3"});
}

TEST_CASE("a patch of what repool owns is refused, with the field to use instead") {
  const auto patch = [](const char* kind, const char* fields) {
    return fmt::format("patches: {{{}: {{{}}}}}", kind, fields);
  };
  const auto cluster = [&](const char* fields) { return patch("ClusterConfiguration", fields); };
  check_policy_errors(
      {{cluster("kubernetesVersion: v1.35.0"), "Use the cluster's version"},
       {cluster("controlPlaneEndpoint: null"), "use the policy's apiEndpoint"},
       {cluster("networking: {podSubnet: a}"), "Use the policy's podRange"},
       {cluster("networking: {serviceSubnet: a}"), "Use the policy's serviceRange"},
       {cluster("networking: null"), "patches.ClusterConfiguration.networking must be a map"},
       {cluster("apiServer: {certSANs: [a]}"), "Use the policy's certSANs"},
       {cluster("etcd: {external: {}}"), "ClusterConfiguration.etcd.external is repool's to set"},
       {cluster("certificateValidityPeriod: 2159h59m"), "is under 90 days"},
       {cluster("certificateValidityPeriod: 365d"), "is not a duration"},
       {patch("JoinConfiguration", "nodeRegistration: {taints: []}"), "Use the pool's taints"},
       {patch("InitConfiguration", "nodeRegistration: {name: a}"), "Use the pool's name"},
       {patch("InitConfiguration", "localAPIEndpoint: {bindPort: 1}"), "localAPIEndpoint is repool's"},
       {patch("JoinConfiguration", "discovery: {}"), "discovery is repool's"},
       {patch("KubeletConfiguration", "kind: KubeletConfiguration"), "kind is repool's"},
       {patch("etcd", "apiVersion: v1, spec: {}"), "apiVersion is repool's"}});
  CHECK(settings_from(cluster("networking: {dnsDomain: a}, certificateValidityPeriod: 2160h0m0s, apiServer: "
                              "{extraArgs: [{name: v, value: '2'}]}"))
            .patches.size() == 1);
}

TEST_CASE("a patch of the wrong form gives one error") {
  check_policy_errors(
      {{"patches: {KubletConfiguration: {a: 1}}", "Did you mean \"KubeletConfiguration\"?"},
       {"patches: {etcd: [a]}", "patches.etcd must be a map, not a list"},
       {"patches: {etcd: {spec: {a: 1, a: 2}}}", "key \"a\" is repeated"},
       {"patches: {etcd: {spec: !Ref b}}", "patches.etcd.spec has a YAML tag"},
       {"patches: {ClusterConfiguration: {apiServer: {extraArgs: {v: '2'}}}}", "must be a list of names"},
       {"patches: {ClusterConfiguration: {apiServer: {extraArgs: [{name: v, value: 2}]}}}", "in quotes"}});
}

TEST_CASE("a package repository that is fixed to another minor is a warning") {
  const auto at = [](const std::string& url) {
    return with_policy("packageRepository: {url: '" + url + "'}");
  };
  for (const auto* url : {"https://pkgs.k8s.io/core:/stable:/v1.33/deb/", "file:///srv/k8s-1.33.5"})
    CHECK(only_warning(at(url)) == Containing{R"(is fixed to 1.33, but cluster "prod" is at v1.34.3)"});
  for (const auto* url :
       {"https://m.example/v1.34/", "https://m.example/1.30/{minor}/", "https://m.example/api/v1.0/",
        "https://m.example/1.33-1.34/", "https://m.example/2.33/", "https://k8s-1.33-a.example/"})
    CHECK(rendered(load_text(at(url))) == "");
}

TEST_CASE("a static pod's patch with neither spec nor metadata is a warning") {
  CHECK(only_warning(with_policy("patches: {kube-apiserver: {containers: []}}")) ==
        Containing{"patches.kube-apiserver has neither spec nor metadata"});
  CHECK(rendered(load_text(with_policy("patches: {etcd: {metadata: {labels: {a: b}}}}"))) == "");
}

TEST_CASE("more pods than a node has addresses for is a warning, unless a CNI of one's own routes them") {
  const std::string patch = "patches: {KubeletConfiguration: {maxPods: 254}}";
  CHECK(only_warning(with_policy(patch)) ==
        Containing{"maxPods is 254, but a node's /24 has addresses for 253"});
  CHECK(rendered(load_text(with_policy(edited(patch, "254", "253")))) == "");
  CHECK(rendered(load_text(with_policy("podNetwork: None, " + patch))) == "");
}

}  // namespace
}  // namespace repool::test
