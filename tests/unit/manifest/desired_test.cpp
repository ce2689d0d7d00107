#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "manifest/policy/addons.hpp"
#include "model/text.hpp"
#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

std::string with_provider_field(std::string_view field) {
  return edited(small_manifest, "providerType: hetzner",
                fmt::format("providerType: hetzner\n      {}", field));
}

std::string with_templates(std::string_view repository, std::string_view tag) {
  return with_provider_field(
      fmt::format("templates: {{repository: '{}', path: p, tag: '{}'}}", repository, tag));
}

std::string reference_document(std::string_view metadata, std::string_view commit) {
  return fmt::format(
      "---\napiVersion: claudie.io/v1beta1\nkind: TemplateGitReference\nmetadata: {{{}}}\n"
      "spec: {{endpoint: {{url: github.com/berops/claudie-config, protocol: https}}, commit: {}}}\n",
      metadata, commit);
}

std::string revision_in(const std::string& text) {
  return accepted(text).clusters.at(0).pools.at(0).template_revision;
}

TEST_CASE("a manifest becomes clusters with resolved pools, control first and then by name") {
  const auto loaded = load_text(small_manifest);
  CHECK(rendered(loaded).empty());
  const auto pool = [](const char* name, Role role, const char* region, const char* type, const char* image,
                       int count) {
    return Pool{.name = name,
                .role = role,
                .machine = {.provider = "cloud",
                            .provider_type = "hetzner",
                            .region = region,
                            .server_type = type,
                            .image = image,
                            .storage_disk_gb = role == Role::Control ? 0 : 50},
                .min_count = count,
                .max_count = count};
  };
  ClusterSpec prod{.name = "prod", .manifest = "shop", .version = {1, 34, 3}, .network = "192.0.2.0/24"};
  prod.pools = {pool("control", Role::Control, "fsn1", "cpx22", "ubuntu-24.04", 1),
                pool("db", Role::Compute, "nbg1", "cpx42", "ubuntu-24.04", 2),
                pool("web", Role::Compute, "fsn1", "cpx32", "ubuntu-22.04", 12)};
  prod.pools[2].metadata.labels = {{"tier", "front"}};
  prod.providers = {{"cloud", {"cloud", "hetzner", {"login", "infra"}}}};
  prod.addons = {manifest::network_policy_agent_from("")};
  CHECK(accepted(loaded) == Desired{{"shop"}, {prod}, {"control", "db", "web"}});
}

TEST_CASE("static pools, autoscalers, GPUs and load balancers are read") {
  CHECK(rendered(load_text(full_manifest)).empty());
  const auto desired = accepted(full_manifest);
  const auto& cluster = desired.clusters.at(0);
  CHECK(cluster.load_balancers.size() == 2);
  CHECK(cluster.load_balancers.at("api-lb").roles.begin()->target_pools == std::set<std::string>{"rack"});
  CHECK(describe(cluster.load_balancers.at("api-lb")) ==
        "k8s.example.com at names (tcp 6443 to 6443 of rack)");
  CHECK(desired.pool_names == std::set<std::string>{"attic", "edge", "gpu", "rack"});
  Lines uses;
  for (const auto& pool : cluster.pools) {
    uses.push_back(join({to_string(pool.role), pool.balancer, pool.name, join(pool.hosts, "+")}, "/"));
  }
  CHECK(uses == Lines{"control//rack/198.51.100.1", "compute//attic/2001:db8::1+host.example.com",
                      "compute//gpu/", "loadbalancer/api-lb/edge/", "loadbalancer/web-lb/edge/"});
  const auto& gpu = *std::ranges::find(cluster.pools, "gpu", &Pool::name);
  CHECK(gpu.machine == MachineSpec{"google", "gcp", "europe-west1", "europe-west1-b", "", "n1-standard-4",
                                   "noble", 80, 4, 15, 1, "t4", true});
  CHECK(gpu.min_count == 0);
  CHECK(gpu.max_count == 4);
  CHECK(gpu.metadata.annotations == StringMap{{"Example.com/Note", "any text"}});
  CHECK(gpu.metadata.taints == std::vector<Taint>{{"batch", "", "NoExecute"}, {"gpu", "t4", "NoSchedule"}});
}

TEST_CASE("each use of a pool gives a pool of its own") {
  const auto desired = accepted(edited(small_manifest, "- db\n", "- db\n            - control\n") +
                                "      - {name: dev, version: 1.34.3, network: 192.0.2.0/24,\n"
                                "         pools: {control: [control], compute: []}}\n");
  REQUIRE(desired.clusters.size() == 2);
  CHECK(desired.clusters[0].name == "dev");
  const auto& pools = desired.clusters[1].pools;
  CHECK(desired.clusters[0].pools == std::vector{pools.at(0)});
  CHECK(pools.at(1).name == "control");
  CHECK(pools.at(1).role == Role::Compute);
  CHECK(pools.at(1).machine.storage_disk_gb == 50);
}

TEST_CASE("S3: respellings, comments and spelled-out defaults change nothing") {
  const auto expected = accepted(small_manifest);
  for (const auto& edit : std::vector<std::pair<std::string, std::string>>{
           {"1.34.3", "v1.34.3"},
           {"count: 2", "count: 2 # two\n\n        storageDiskSize: 50\n        spot: no"},
           {"count: 1\n", "count: 1\n        storageDiskSize: 200\n"},
           {"count: 2", "count: 2.0\n        taints:\n        labels: {}\n        annotations: ~"},
           {"count: 2", "count: 2\n        autoscaler: {}\n        machineSpec: {cpuCount: 0, memory: 0}"},
           {"region: nbg1", "region: nbg1, zone: '', externalNetworkName: ''"},
           {"- web\n            - db", "- db\n            - web"},
           {"serverType: cpx42\n        image: ubuntu-24.04",
            "image: ubuntu-24.04\n        serverType: cpx42"},
           {"  kubernetes:", "    static:\n  loadBalancers:\n  kubernetes:"}}) {
    CAPTURE(edit.second);
    CHECK(accepted(edited(small_manifest, edit.first, edit.second)) == expected);
  }
  CHECK(accepted(small_manifest +
                 policy_document("{maxUnavailable: 1, deadAfter: 600s, drain: {timeout: 30m}}")) == expected);
  CHECK(accepted(edited(full_manifest, "nvidiaGpuCount", "nvidiaGpu")) == accepted(full_manifest));
}

TEST_CASE("S3: the order of pools, documents and files changes nothing") {
  const auto db = small_manifest.find("      - name: db");
  const auto db_pool = small_manifest.substr(db, small_manifest.find("  kubernetes:") - db);
  CHECK(accepted(edited(edited(small_manifest, db_pool, ""), "dynamic:\n", "dynamic:\n" + db_pool)) ==
        accepted(small_manifest));

  const auto policy = policy_document("{force: true}");
  const auto expected = accepted(small_manifest + policy + "---\n" + full_manifest);
  CHECK(accepted(policy + "---\n" + full_manifest + "---\n" + small_manifest) == expected);
  CHECK(accepted(manifest::load({{"c", small_manifest}, {"a", policy}, {"b", full_manifest}}, "")) ==
        expected);
}

TEST_CASE("S3: a template revision has one spelling") {
  for (const auto* repository :
       {"https://github.com/berops/claudie-config", "github.com/berops/claudie-config.git",
        "https://GitHub.com/berops/claudie-config/", "git@github.com:berops/claudie-config.git"}) {
    CHECK(revision_in(with_templates(repository, "v0.9.8")) == "v0.9.8");
    CHECK(revision_in(with_templates(repository, "")).empty());
  }
  CHECK(revision_in(with_templates("github.com/berops/claudie-config", "refs/tags/0.9.8")) == "v0.9.8");
  CHECK(revision_in(with_provider_field("templatesRef: {name: t}") +
                    reference_document("name: t", "v0.9.8")) == "v0.9.8");
  CHECK(revision_in(with_provider_field("templatesRef: {name: claudie-default-templates}")).empty());
  CHECK(revision_in(small_manifest + reference_document("name: claudie-default-templates", "main")) ==
        "main");
}

TEST_CASE("S30: another repository is another revision, without the login in its URL") {
  const auto text = with_templates("https://bot:hunter2@git.example.com:8443/t.git", "v1");
  CHECK(revision_in(text) == "git.example.com:8443/t@v1");
  CHECK(only_warning(text).find("hunter2") == std::string::npos);
}

TEST_CASE("a pool names its template repository only if that is not the stock one") {
  const auto custom = [](const std::string& text) {
    return accepted(text).clusters.at(0).pools.at(0).custom_templates;
  };
  for (const auto* stock :
       {"HTTP://GitHub.com/Berops/Claudie-Config.GIT/", "git@github.com:berops/claudie-config.git",
        "git@github.com:/berops/claudie-config", "ssh://git@github.com:22/berops/claudie-config",
        "https://bot:hunter2@www.github.com:443/berops/claudie-config"}) {
    CAPTURE(stock);
    CHECK(custom(with_templates(stock, "v1")) == "");
  }
  CHECK(custom(with_templates("https://bot:hunter2@git.example.com/t.git", "v1")) == "git.example.com/t");
  CHECK(custom(with_templates("github.com/berops/claudie-config-2", "")) ==
        "github.com/berops/claudie-config-2");

  const auto referring = with_provider_field("templatesRef: {name: t}");
  const auto reference = reference_document("name: t", "main");
  CHECK(custom(referring) == "");
  CHECK(custom(referring + reference) == "");
  CHECK(custom(referring + edited(reference, "berops", "fork")) == "github.com/fork/claudie-config");
}

TEST_CASE("S3: a rare spelling of the stock repository keeps the revision that its nodes were made with") {
  CHECK(revision_in(with_templates("https://www.github.com/berops/claudie-config", "v1")) ==
        "www.github.com/berops/claudie-config@v1");
}

TEST_CASE("a template reference is found by name and namespace, and its name stands in if it is absent") {
  const auto two =
      reference_document("name: t, namespace: a", "one") + reference_document("name: t, namespace: b", "two");
  const auto unplaced = with_provider_field("templatesRef: {name: t}");
  CHECK(revision_in(with_provider_field("templatesRef: {name: t, namespace: b}") + two) == "two");
  CHECK(only_error(unplaced + two) == Containing{"several namespaces"});
  CHECK(only_error(unplaced + reference_document("name: t", "one") + reference_document("name: t", "two")) ==
        Containing{"with another revision"});
  CHECK(revision_in(unplaced) == "t");
  CHECK(only_warning(unplaced) == Containing{"is not among the files"});
}

TEST_CASE("S5: unquoted text stays as it was written") {
  for (const std::string value : {"1.30", "007", "true", "on", "1e3", "0x1F", "2024-01-02"}) {
    const auto desired =
        accepted(edited(edited(small_manifest, "front", value), "nbg1", "nbg1, zone: " + value));
    CHECK(desired.clusters.at(0).pools.at(2).metadata.labels.at("tier") == value);
    CHECK(desired.clusters.at(0).pools.at(1).machine.zone == value);
  }
  CHECK(accepted(edited(small_manifest, "tier: front", "1.10:")).clusters.at(0).pools.at(2).metadata.labels ==
        StringMap{{"1.10", ""}});
}

TEST_CASE("a policy goes to the clusters of its own manifest") {
  const auto desired = accepted(
      small_manifest +
      policy_document("{allowDestroy: [old], acceptRisks: [LocalDataLoss], force: true, maxUnavailable: 3,"
                      " minReadySeconds: 0, deadAfter: 1h30m, drain: {timeout: 90s, onTimeout: DeleteNode,"
                      " allowUnmanagedPods: true, unreachableTimeout: 0}}") +
      "---\n" + full_manifest + policy_document("{allowDestroy: [older]}", "wide"));
  CHECK(desired.allow_destroy == std::set<std::string>{"old", "older"});
  CHECK(desired.clusters.at(0).policy == Policy{});
  CHECK(desired.clusters.at(1).policy ==
        Policy{3, 0s, 90min, true, {"LocalDataLoss"}, {90s, OnDrainTimeout::DeleteNode, true, 0s}});
}

TEST_CASE("S6: a policy cannot accept a lock") {
  const auto text = small_manifest + policy_document("{acceptRisks: [UpgradeLock]}");
  CHECK(only_warning(text) == Containing{"\"UpgradeLock\" is not a risk that can be accepted"});
  CHECK(accepted(text).clusters.at(0).policy.accept_risks.empty());
}

TEST_CASE("every example loads without a diagnostic") {
  int examples = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(REPOOL_SOURCE_DIR "/examples/manifests")) {
    if (entry.path().extension() != ".yaml") continue;
    CAPTURE(entry.path());
    // The files of a folder with a manifest.yaml belong together; the others are a before and an after.
    const auto folder = entry.path().parent_path();
    const auto loaded = manifest::load_path(exists(folder / "manifest.yaml") ? folder : entry.path());
    CHECK(rendered(loaded) == "");
    CHECK_FALSE(accepted(loaded).clusters.empty());
    ++examples;
  }
  CHECK(examples >= 8);
}

}  // namespace
}  // namespace repool::test
