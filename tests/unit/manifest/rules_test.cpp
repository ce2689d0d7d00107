#include <fmt/format.h>

#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

// An edit, and a part of the one diagnostic that it gives.
struct Slip {
  std::string from;
  std::string to;
  std::string diagnostic;
};

void check_slips(const std::string& sample, std::string (*outcome)(const std::string&),
                 const std::vector<Slip>& slips) {
  for (const auto& slip : slips) {
    CAPTURE(slip.from);
    CAPTURE(slip.to.substr(0, 200));
    std::string diagnostic;
    CHECK_NOTHROW(diagnostic = outcome(edited(sample, slip.from, slip.to)));
    CHECK(diagnostic == Containing{slip.diagnostic});
  }
}

TEST_CASE("a field that does not fit the schema gives one error, in the user's terms") {
  check_slips(small_manifest, only_error,
              {{"serverType: cpx32", "servertype: cpx32", "Did you mean \"serverType\"?"},
               {"nodePools:", "nodepools:", "unknown field \"nodepools\" in spec"},
               {"count: 2", "count: 2\n        colour: red", "Use one of: annotations, autoscaler, count"},
               {"count: 2", "count: 2\n        zone: a", "It belongs under providerSpec."},
               {"region: nbg1", "region: nbg1, spot: true", "one level further out"},
               {"        serverType: cpx32\n", "", "nodePools.dynamic[web] has no serverType"},
               {"count: 2", "count: \"3\"",
                "nodePools.dynamic[db].count must be a whole number, but \"3\" is quoted text"},
               {"count: 2", "count: 2.5", "must be a whole number, not \"2.5\""},
               {"count: 2", "count: 010", "no leading zero"},
               {"count: 2", "count: -1", "count cannot be -1"},
               {"count: 2", "count: 256", "Give a number from 0 to 255."},
               {"count: 2", "count: 99999999999999999999999", "Give a number from 0 to 255."},
               {"count: 2", "count: 4294967297", "Give a number from 0 to 255."},
               {"count: 2", "count: 2\n        spot: 'true'", "is quoted text"},
               {"hetzner", "hetzer", "Did you mean \"hetzner\"?"},
               {"hetzner", "[hetzner]", "must be text, not a list"},
               {"cpx32", "''", "serverType is empty"},
               {"cpx32", "\"a\\nb\"", "has a line break"},
               {"cpx32", "!Ref size", "has a YAML tag"},
               {"control:\n            - control", "control: control", "must be a list, not text"},
               {"control:\n            - control", "control: []", "pools.control is empty"},
               {"- db\n", "-\n", "pools.compute[1] has no value"},
               {"name: db", "name: DB_1", "not a valid part of a host name"},
               {"name: prod", "name: prod-", "not a valid part of a host name"},
               {"tier: front", "tier: a b", "not a valid label value"},
               {"tier: front", "[a]: b", "is not text"},
               {"tier: front", "tier: " + std::string(200'000, 'a'), "is longer than 63 characters"},
               {"1.34.3", "1.30", "is \"1.30\", which is not a Kubernetes version with a patch number"},
               {"1.34.3", "1.34.3-rc.1", "nothing after it"},
               {"1.34.3", "2.0.0", "write 1.MINOR.PATCH"},
               {"- db\n", "- db\n" + repeated("      - {}\n", 100), "has 101 items, and the limit is 100"}});
}

TEST_CASE("a pool or a cluster that breaks a rule gives one error") {
  const std::string more = "count: 2\n        ";
  check_slips(
      small_manifest, only_error,
      {{"- web\n", "- wbe\n", "Did you mean \"web\"?"},
       {"{name: cloud, region: nbg1", "{name: clod, region: nbg1", "unknown provider \"clod\""},
       {"- db\n", "- db\n            - db\n", "\"db\" is already used on line 39"},
       {"  nodePools:", "    - {name: cloud, providerType: aws, secretRef: {name: a}}\n  nodePools:",
        "the provider name \"cloud\" is already used on line 7"},
       {"  kubernetes:", "    static: [{name: db, nodes: []}]\n  kubernetes:", "the pool name \"db\""},
       {"        count: 2\n", "", "has neither count nor autoscaler"},
       {"count: 2", more + "autoscaler: {min: 1, max: 2}", "has both count and autoscaler"},
       {"count: 2", "autoscaler: {min: 3, max: 2}", "more than max"},
       {"count: 2", "autoscaler: {min: 3}", "has no max"},
       {"count: 1\n", "count: 0\n", "only a compute pool may"},
       {"count: 2", more + "storageDiskSize: 49", "Give at least 50"},
       {"count: 2", more + "machineSpec: {cpuCount: 2}", "cpuCount but no memory"},
       {"count: 2", more + "spot: true", "which hetzner does not have"},
       {"count: 2", more + "labels: {repool.dev/pool: x}", "is reserved"},
       {"count: 2", more + "annotations: {Repool.dev/x: x}", "is reserved"},
       {"count: 2", more + "taints: [{key: repool.dev/x, effect: NoSchedule}]", "is reserved"},
       {"count: 2", more + "labels: {Example.com/a: x}", "is not valid in Kubernetes"},
       {"count: 2", more + "labels: {a/b/c: x}", "is not valid in Kubernetes"},
       {"count: 2", more + "taints: [{key: a, effect: NoExecute}, {key: a, value: b, effect: NoExecute}]",
        "the taint \"a:NoExecute\" is already used"},
       {"count: 2", more + "annotations: {a: " + std::string(262'144, 'x') + "}", "total 262145 bytes"},
       {"192.0.2.0/24", "192.0.2.0", "not an IPv4 range"},
       {"192.0.2.0/24", "192.0.2.7/24", "Did you mean \"192.0.2.0/24\"?"},
       {"192.0.2.0/24", "10.244.7.0/24", "overlaps the pod range"},
       {"192.0.2.0/24", "10.111.0.0/16", "overlaps the service range"},
       {"192.0.2.0/24", "192.0.2.0/28", "has room for 14 machines, but the cluster has 15"}});
}

TEST_CASE("a provider, a static pool or a load balancer that breaks a rule gives one error") {
  check_slips(full_manifest, only_error,
              {{", nvidiaGpuType: t4", "", "GCP needs the model"},
               {", externalNetworkName: public", "", "OpenStack needs it"},
               {"name: stack, region", "name: names, region", "makes no machines"},
               {"host.example.com", "198.51.100.1", "the endpoint \"198.51.100.1\" is already used"},
               {"host.example.com", "'2001:DB8:0::1'", "the endpoint \"2001:db8::1\" is already used"},
               {"host.example.com", "198.51.100.256", "not an IP address or a host name"},
               {"host.example.com", "-oProxyCommand", "not an IP address or a host name"},
               {"username: admin", "username: -x", "not a valid user name"},
               {"compute: [gpu, attic]", "compute: [gpu, attic, rack]", "one role in one cluster"},
               {"pools: [edge]", "pools: [edge, attic]", "one role in one cluster"},
               {"port: 6443", "port: 8443", "port must be 6443"},
               {"port: 443", "port: 64512", "which is reserved"},
               {"targetPools: [rack]", "targetPools: [attic]", "not a control pool of cluster \"hybrid\""},
               {"targetPools: [attic]", "targetPools: [edge]", "not a pool of cluster \"hybrid\""},
               {"targetPools: [attic]", "targetPools: [atic]", "unknown pool \"atic\""},
               {", targetPools: [rack]", "", "has no targetPools"},
               {"protocol: udp", "protocol: tcp", "the tcp port 443 of role \"quic\" is already used"},
               {"[https, quic]", "[https, api]", "at most one load balancer"},
               {"[https, quic]", "[http]", "unknown role \"http\""},
               {"targetedK8s: hybrid", "targetedK8s: hybird", "unknown cluster \"hybird\""},
               {"provider: names", "provider: stack", "does no DNS"},
               {"hostname: k8s", "hostname: Shop", "the host name \"shop.example.com\" is already used"},
               {"name: api-lb", "name: web-lb", "the load balancer name \"web-lb\" is already used"}});

  const auto spot_control =
      edited(edited(full_manifest, "min: 0", "min: 2"), "[rack], compute", "[rack, gpu], compute");
  CHECK(only_error(spot_control) == Containing{"spot pool \"gpu\" cannot be a control pool"});
}

TEST_CASE("a policy that breaks a rule gives one error") {
  check_slips(small_manifest + policy_document("{SPEC}"), only_error,
              {{"SPEC", "maxUnavailable: 0", "cannot be 0"},
               {"SPEC", "minReadySeconds: -1", "cannot be -1"},
               {"SPEC", "deadAfter: 0s", "must be more than 0"},
               {"SPEC", "deadAfter: 10", "not a duration"},
               {"SPEC", "deadAfter: 999999h", "more than ten years"},
               {"SPEC", "drain: {onTimeout: Delete}", "Use one of: Wait, DeleteNode."},
               {"SPEC", "drain: {onTimeout: DeleteNode, timeout: 0}", "undrained"},
               {"SPEC", "allowDestroy: true", "must be a list"},
               {"SPEC", "forse: true", "Did you mean \"force\"?"},
               {"shop\nspec: {SPEC}", "shops", "has no InputManifest of that name"},
               {"{SPEC}\n", "{}\n" + policy_document("{}"), "at most one policy"}});
}

TEST_CASE("what is retired or doubtful is a warning") {
  check_slips(small_manifest, only_warning,
              {{"            - db\n", "", "pool \"db\" is not used"},
               {"count: 1\n", "count: 2\n", "an even number of nodes"},
               {"name: prod", "name: " + std::string(29, 'p'), "Claudie v0.8 and later do not"},
               {"count: 2", "autoscaler: {min: 1, max: 255}", "can grow to 268"},
               {"hetzner", "genesiscloud", "genesiscloud is retired"},
               {"- db\n", "- db\n" + policy_document("{allowDestroy: [prod]}"), "still in a manifest"},
               {"- db\n", "- db\n---\nkind: Secret\nmetadata: {name: login}\ndata: {token: eA==}\n",
                "Secret \"login\" lacks credentials"}});
  check_slips(full_manifest, only_warning,
              {{"nvidiaGpuCount", "nvidiaGpu", "replaced by nvidiaGpuCount"},
               {"targetPools: [rack]", "target: k8sControlPlane", "replaced by targetPools"},
               {"cloudflare", "hetznerdns", "replaced by hetzner"},
               {"gcp,", "gcp, templates: {repository: r, path: p},", "replaced by templatesRef"},
               {", endpoint: \"http://proxy.example.com:3128\"", "", "has no endpoint"}});
}

TEST_CASE("a cluster's and a pool's name may fill a node name, and no more") {
  const auto named = [](std::size_t length) {
    return edited(small_manifest, "name: prod",
                  "name: " + std::string(length - std::string("control").size(), 'p'));
  };
  CHECK(accepted(named(longest_cluster_and_pool)).clusters.size() == 1);
  CHECK(refusal(named(longest_cluster_and_pool + 1)) == Containing{"make a node name that is too long"});
}

TEST_CASE("manifests and clusters have names of their own across files") {
  const auto with = [](const std::string& other) {
    return rendered(manifest::load({{"b.yaml", other}, {"a.yaml", small_manifest}}, ""));
  };
  CHECK(with(edited(small_manifest, "shop", "other")) ==
        Containing{"b.yaml:31:15: error: the cluster name \"prod\" is already used on a.yaml:31"});
  CHECK(with(small_manifest) == Containing{"the InputManifest name \"shop\" is already used on a.yaml:4"});
}

TEST_CASE("every provider type of the schema is known to the rules") {
  for (const std::string type :
       {"aws", "azure", "cloudrift", "exoscale", "gcp", "genesiscloud", "hetzner", "oci", "ovh", "verda"}) {
    CHECK(
        accepted(edited(small_manifest, "hetzner", type)).clusters.at(0).pools.at(0).machine.provider_type ==
        type);
  }
}

}  // namespace
}  // namespace repool::test
