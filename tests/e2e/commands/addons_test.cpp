// Add-ons on a real API server, with the real Helm.
#include "manifest/policy/addons.hpp"

#include <fmt/format.h>

#include <csignal>

#include "kube/api_cluster.hpp"
#include "tests/e2e/commands/login.hpp"

namespace repool::test {
namespace {

const std::vector<PoolText> addon_pools{{"work", 1}};

constexpr const char* dead_webhook = R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: dead}
webhooks:
  - name: dead.example.com
    clientConfig: {service: {namespace: default, name: absent}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps, secrets]}]
    sideEffects: None
    admissionReviewVersions: [v1]
)";

// A pod whose `delay` is an hour is as good as broken.
std::string addon_workload(const std::string& kind, const std::string& name, const std::string& delay) {
  return fmt::format(R"(apiVersion: apps/v1
kind: {0}
metadata: {{name: {1}}}
spec:
  selector: {{matchLabels: {{app: {1}}}}}
  template:
    metadata:
      labels: {{app: {1}}}
      annotations:
        sandbox.repool.dev/ready-after: {2}
    spec: {{containers: [{{name: main, image: none}}]}}
---
)",
                     kind, name, delay);
}

std::string addon_config(const std::string& name, const std::string& value) {
  return fmt::format("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {}}}\ndata:\n  value: {}\n---\n",
                     name, value);
}

std::string addon_failure(const Project& project) {
  const auto run = project.run({"reconcile"});
  INFO(run.errors);
  CHECK(run.exit_code == 1);
  return wait_with(project.status().at("waitingFor"), "ChangeFailed").at("message");
}

std::string config_value(ClusterApi& api, const std::string& name, const std::string& ns = "default") {
  return api.get(fmt::format("/api/v1/namespaces/{}/configmaps/{}", ns, name))["data"]["value"];
}

void write_chart(const Project& project) {
  project.write("chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
  project.write("chart/values.yaml", "delay: 0s\nword: default\n");
  project.write("chart/templates/all.yaml",
                addon_workload("StatefulSet", "db", "{{ .Values.delay }}") +
                    addon_config("app", "{{ required \"give a word\" .Values.word | quote }}"));
}

TEST_CASE("S47: manifests are applied in order, and bad ones change nothing or are undone") {
  Project project("manifests");
  const auto push = [&](const std::string& objects, const std::string& timeout = "2m") {
    project.write("addons/app.yaml", objects);
    project.push(addon_pools,
                 "addons: [{name: first, namespace: fresh, manifests: [first]}, {name: app, timeout: " +
                     timeout + ", manifests: [addons/app.yaml]}]");
  };
  project.write("first/a.yaml", "{apiVersion: example.com/v1, kind: Thing, metadata: {name: one}}\n---\n" +
                                    addon_config("first", "a") + R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
)");
  const auto good = addon_workload("Deployment", "web", "0s") + addon_workload("StatefulSet", "db", "0s") +
                    addon_config("app", "good");
  push(good);
  const auto log = project.reconcile();
  CHECK(find_line(log, Naming{"applied add-on first"}) < find_line(log, Naming{"applied add-on app"}));
  auto& api = project.api();
  CHECK(api.exists("/apis/example.com/v1/namespaces/fresh/things/one"));
  CHECK(api.count_ready("web") == 1);
  const auto web = api.pods("web").at(0)["metadata"]["uid"];

  push(addon_config("app", "bad") + "{apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, dada: {}}");
  CHECK(project.run({"plan"}).output ==
        Naming{"adds ConfigMap typo", "changes ConfigMap app", "leaves in the cluster Deployment web"});
  CHECK(addon_failure(project) == Containing{"dada"});
  push(addon_config("app", "bad") + "{apiVersion: absent.example.com/v1, kind: Other, metadata: {name: a}}");
  CHECK(addon_failure(project) == Naming{"Other a", "no such kind"});
  CHECK(config_value(api, "app") == "good");

  push(addon_workload("Deployment", "web", "1h") + addon_workload("StatefulSet", "db", "1h") +
           addon_config("app", "bad") + addon_config("extra", "bad"),
       "5s");
  CHECK(project.run({"plan"}).output == Naming{"1 add-on to apply", "~ app"});
  CHECK(project.run({"plan"}).output.find("Other") == std::string::npos);
  CHECK(config_value(api, "app") == "good");
  CHECK(addon_failure(project) == Naming{"Deployment default/web", "not Ready"});
  CHECK(config_value(api, "app") == "good");
  CHECK_FALSE(api.exists("/api/v1/namespaces/default/configmaps/extra"));
  api.wait_ready("db", 1);
  CHECK(eventually([&] { return api.pods("web").size() == 1; }));
  CHECK(api.pods("web").at(0)["metadata"]["uid"] == web);

  push(good + dead_webhook, "5s");
  CHECK(addon_failure(project) == Naming{"undone", "dead.example.com"});
  push(good);
  project.reconcile();
}

TEST_CASE("S47: Helm installs a chart, and a bad or killed upgrade ends with the former release serving") {
  Project project("charts");
  write_chart(project);
  const auto push = [&](const std::string& values, const std::string& timeout = "2m") {
    project.push(addon_pools, "addons: [{name: app, timeout: " + timeout +
                                  ", helm: {chart: ./chart, values: {" + values + "}}}]");
  };
  push("delay: 1h", "3s");
  CHECK(addon_failure(project) == Naming{"undone", "default/db-0"});
  auto& api = project.api();
  CHECK_FALSE(api.exists("/apis/apps/v1/namespaces/default/statefulsets/db"));

  const std::string good = "word: '$(a) \"b\", c=d'";
  push(good);
  project.reconcile();
  CHECK(config_value(api, "app") == "$(a) \"b\", c=d");
  push("word: null");
  CHECK(addon_failure(project) == Naming{"nothing was changed", "give a word"});
  push("word: bad, delay: 1h", "5s");
  CHECK(addon_failure(project) == Naming{"StatefulSet default/db", "default/db-0"});
  CHECK(config_value(api, "app") != "bad");
  api.wait_ready("db", 1);

  project.write("chart/templates/webhook.yaml", dead_webhook);
  push("word: hooked", "5s");
  CHECK(addon_failure(project) == Naming{"undone", "dead.example.com"});
  project.write("chart/templates/webhook.yaml", "");

  kubectl(api, {"scale", "statefulset/db", "--replicas=2"});
  push("word: killed, delay: 1h");
  auto run = project.reconcile_until(Naming{"applying add-on app"});
  REQUIRE(eventually([&] { return config_value(api, "app") == "killed" && api.count_ready("db") < 2; }));
  run->signal(SIGTERM);
  REQUIRE(run->wait(hang_limit));
  push("");
  project.reconcile();
  CHECK(config_value(api, "app") == "default");
  CHECK(api.count_ready("db") >= 1);

  push("word: later");
  auto command = project.command({"reconcile"});
  const TempDir programs;
  std::filesystem::create_symlink(find_program("git").value(), programs.path() / "git");
  command.environment["PATH"] = programs.path();
  const auto without_helm = run_process(command, hang_limit);
  CHECK(without_helm.exit_code == 1);
  CHECK(without_helm.errors == Containing{"helm is not on PATH"});
}

TEST_CASE(
    "S47, S30: a chart's claim outlasts a failed install and an upgrade that drops it, and its Secret is not "
    "quoted") {
  Project project("claims");
  write_chart(project);
  project.write("chart/templates/more.yaml", R"({{ if .Values.claim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{ end }}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  password: {{ print "hunter" 2 | b64enc }}
  certificate: {{ .Values.certificate | default "YQ==" }}
)");
  const auto push = [&](const std::string& values, const std::string& more = "timeout: 2m") {
    project.push(addon_pools,
                 "addons: [{name: app, " + more + ", helm: {chart: ./chart, values: {" + values + "}}}]");
  };
  push("claim: true, delay: 1h", "timeout: 3s");
  CHECK(addon_failure(project) == Naming{"half applied", "could delete data"});
  auto& api = project.api();
  const auto claim = [&] {
    return api.get("/api/v1/namespaces/default/persistentvolumeclaims/data")["metadata"];
  };
  const auto uid = claim()["uid"];
  push("claim: false");
  project.reconcile();
  CHECK(claim()["uid"] == uid);
  CHECK_FALSE(claim().contains("deletionTimestamp"));

  push("certificate: hello");
  CHECK(addon_failure(project) == Containing{"base64"});
  CHECK(project.git({"log", "--patch", "repool/status"}).find("aHVudGVyMg") == std::string::npos);
  push("", "namespace: other");
  CHECK(addon_failure(project) == Naming{"nothing was changed", "namespace default"});
}

TEST_CASE("S47: a chart's custom resources outlast a takeover, an upgrade and a rollback that drop them") {
  Project project("databases");
  write_chart(project);
  project.write("definition.yaml", R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
)");
  project.write("chart/templates/databases.yaml", R"({{ range .Values.databases }}
---
{"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": "{{ . }}"}}
{{ end }}
)");
  const std::string definition = "addons: [{name: operator, manifests: [definition.yaml]}";
  const auto push = [&](const std::string& values, const std::string& timeout = "2m") {
    project.push(addon_pools, definition + ", {name: app, timeout: " + timeout +
                                  ", helm: {chart: ./chart, values: {" + values + "}}}]");
  };
  push("databases: [first]");
  project.reconcile();
  auto& api = project.api();
  // As if a person had installed it.
  project.push(addon_pools, definition + "]");
  project.reconcile();
  kubectl(api, {"annotate", "database/first", "helm.sh/resource-policy-"});

  push("databases: [second]");
  CHECK(project.run({"plan"}).output == Containing{"takes over its Helm release"});
  project.reconcile();
  push("databases: [third], delay: 1h", "3s");
  CHECK(addon_failure(project) == Containing{"undone"});
  api.wait_ready("db", 1);
  for (const std::string name : {"first", "second", "third"})
    CHECK_MESSAGE(api.exists("/apis/example.com/v1/namespaces/default/databases/" + name), name);
}

TEST_CASE("the API server takes the NetworkPolicy agent's objects, and they are deleted again") {
  Project project("agent");
  project.push(addon_pools);
  project.reconcile();
  auto& api = project.api();
  const auto cluster = kube::open_cluster(api.connection(), {});
  auto& addons = cluster->addons();
  CHECK_FALSE(addons.survey({}).has_network_policies);
  kubectl(api, {"apply", "-f", "-"},
          "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: "
          "{podSelector: {}}}");
  CHECK(addons.survey({}).has_network_policies);

  const auto agent = manifest::network_policy_agent_from("");
  CHECK(addons.apply({.addon = agent}).cause == "");
  CHECK(addons.survey({}).agent == Agent::Ours);
  CHECK(
      api.get(
          "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-network-policies")["status"]["numberReady"] ==
      2);
  addons.delete_agent();
  CHECK(addons.survey({}).agent == Agent::Absent);
  CHECK_FALSE(api.exists("/apis/rbac.authorization.k8s.io/v1/clusterroles/kube-network-policies"));
}

}  // namespace
}  // namespace repool::test
