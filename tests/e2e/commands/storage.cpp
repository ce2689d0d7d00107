#include "tests/e2e/commands/storage.hpp"

#include <fmt/format.h>

#include "tests/e2e/commands/login.hpp"

namespace repool::test {
namespace {

void create_from_yaml(ClusterApi& api, const std::string& text) {
  kubectl(api, {"create", "--validate=false", "-f", "-"}, text);
}

std::string pod_spec_of(const DiskWriter& writer) {
  return fmt::format(
      "nodeSelector: {{{}}}, volumes: [{{name: data, {}}}], containers: [{{name: main, image: none, "
      "volumeMounts: [{{name: data, mountPath: /data, readOnly: {}}}]}}]",
      writer.node.empty() ? "" : "kubernetes.io/hostname: " + writer.node, writer.volume, writer.read_only);
}

}  // namespace

std::string pinned_by(const std::string& key, const std::string& value) {
  return fmt::format(
      "nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {}, operator: In, values: "
      "[{}]}}]}}]}}}}",
      key, value);
}

void await_volume(ClusterApi& api, const std::string& name, const std::string& phase) {
  REQUIRE(
      eventually([&] { return api.get("/api/v1/persistentvolumes/" + name)["status"]["phase"] == phase; }));
}

void add_volume(ClusterApi& api, const std::string& name, const std::string& spec) {
  create_from_yaml(api, fmt::format(R"(apiVersion: v1
kind: PersistentVolume
metadata: {{name: {0}}}
spec: {{capacity: {{storage: 1Gi}}, accessModes: [ReadWriteOnce], storageClassName: {0}, {1}}})",
                                    name, spec));
  await_volume(api, name, "Available");
}

void add_bound_volume(ClusterApi& api, const std::string& name, const std::string& spec) {
  add_volume(api, name, spec);
  create_from_yaml(api, fmt::format(R"(apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: {0}}}
spec: {{accessModes: [ReadWriteOnce], storageClassName: {0}, volumeName: {0}, resources: {{requests: {{storage: 1Gi}}}}}})",
                                    name));
  await_volume(api, name, "Bound");
}

void add_writer(ClusterApi& api, const DiskWriter& writer) {
  create_from_yaml(api, fmt::format(R"(apiVersion: apps/v1
kind: {0}
metadata: {{name: {1}}}
spec:
  selector: {{matchLabels: {{app: {1}}}}}
  template: {{metadata: {{labels: {{app: {1}}}}}, spec: {{{2}}}}})",
                                    writer.kind, writer.name, pod_spec_of(writer)));
  REQUIRE(eventually([&] { return api.count_ready(writer.name) > 0; }));
}

void add_suspended_writer(ClusterApi& api, const DiskWriter& writer) {
  auto spec = fmt::format("template: {{spec: {{restartPolicy: Never, {}}}}}", pod_spec_of(writer));
  if (writer.kind == "CronJob") spec = fmt::format("schedule: '@daily', jobTemplate: {{spec: {{{}}}}}", spec);
  create_from_yaml(
      api, fmt::format("apiVersion: batch/v1\nkind: {}\nmetadata: {{name: {}}}\nspec: {{suspend: true, {}}}",
                       writer.kind, writer.name, spec));
}

std::string add_open_gate(ClusterApi& api, const std::string& app, const std::string& more) {
  api.post("/api/v1/namespaces/default/configmaps",
           {{"metadata", {{"name", app}}}, {"data", {{"state", "safe"}}}});
  return fmt::format(
      "gates: [{{name: {0}, selector: {{matchLabels: {{app: {0}}}}}, {1}, until: {{object: "
      "{{apiVersion: v1, kind: ConfigMap, name: {0}, field: {{path: .data.state, equals: safe}}}}}}}}]",
      app, more);
}

}  // namespace repool::test
