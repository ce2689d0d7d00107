#include <fmt/format.h>

#include <fstream>

#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

manifest::Loaded load_beside(const SourceFile& file) {
  return manifest::load({{"m.yaml", small_manifest}, file}, ".");
}

const SourceFile dangling_link{.path = "values.yaml", .problem = "it leads nowhere", .seems_foreign = true};
const SourceFile helm_template{"chart/templates/policy.yaml", "{{- if .Values.on }}\nkind: [\n{{- end }}\n"};

std::string cluster_item(const std::string& name) {
  return fmt::format(
      "      - name: {0}\n        version: 1.34.3\n        network: 192.0.2.0/24\n"
      "        pools: {{control: [{0}-cp], compute: []}}\n",
      name);
}

std::string manifest_of(const std::string& name, const Lines& clusters) {
  auto text = fmt::format(
      "apiVersion: claudie.io/v1beta1\nkind: InputManifest\nmetadata: {{name: {}}}\nspec:\n  providers:\n"
      "    - {{name: cloud, providerType: hetzner, secretRef: {{name: token, namespace: infra}}}}\n"
      "  nodePools:\n    dynamic:\n",
      name);
  for (const auto& cluster : clusters) {
    text += fmt::format(
        "      - name: {}-cp\n        count: 1\n        image: debian-12\n        serverType: cpx22\n"
        "        providerSpec: {{name: cloud, region: fsn1}}\n",
        cluster);
  }
  text += "  kubernetes:\n    clusters:\n";
  for (const auto& cluster : clusters) text += cluster_item(cluster);
  return text;
}

}  // namespace

TEST_CASE("files that are not ours give no diagnostic") {
  for (const auto& file : {dangling_link, helm_template, SourceFile{"empty.yaml"}}) {
    CAPTURE(file.path);
    const auto loaded = load_beside(file);
    CHECK(loaded.desired);
    CHECK(rendered(loaded) == "");
  }
}

TEST_CASE("S1: a file that held one of our documents is an error once it is empty or unreadable") {
  for (const auto& file :
       {dangling_link, helm_template, SourceFile{"p.yaml"}, SourceFile{"p.yaml", "# Pol\n---\n"},
        SourceFile{"p.yaml", "{}"}, SourceFile{"p.yaml", std::string(100, '\0')}}) {
    CAPTURE(file.content);
    auto loaded = load_beside(file);
    manifest::require_documents_in({file.path}, loaded);
    CHECK_FALSE(loaded.desired);
    CHECK(loaded.diagnostics.at(0).file == file.path);
  }
  auto reused = load_beside({"p.yaml", "apiVersion: v1\nkind: ConfigMap\n"});
  manifest::require_documents_in({"p.yaml", "deleted.yaml"}, reused);
  CHECK(reused.desired);
}

TEST_CASE("S1: an unreadable file is an error if it has a name of ours, or if no manifest is found") {
  auto policy = dangling_link;
  policy.path = "prod/rollout-policy.yaml";
  CHECK_FALSE(load_beside(policy).desired);
  CHECK(rendered(manifest::load({dangling_link}, ".")) == Containing{"values.yaml: error: cannot read"});
}

TEST_CASE("S1: a file that is too large is an error only if it mentions one of our kinds") {
  const TempDir root;
  root.write("m.yaml", small_manifest);
  const auto dump = root.write("dump.json", std::string(largest_source_file + 1, ' '));
  CHECK(rendered(manifest::load_path(root.path())) == "");
  std::ofstream(dump, std::ios::app) << "kind: RolloutPolicy";
  CHECK_FALSE(manifest::load_path(root.path()).desired);
}

TEST_CASE(
    "S36: an error leaves a cluster alone only if it is sure to be about another in the same manifest") {
  const auto text = manifest_of("shop", {"dev", "prod"}) + policy_document("{deadAfter: 5m}");
  const auto leaves_prod_alone = [&](std::string_view from, std::string_view to) {
    const auto now = load_text(edited(text, from, to));
    REQUIRE_FALSE(now.desired);
    return manifest::leaves_alone("prod", now, load_text(text));
  };
  CHECK(leaves_prod_alone("dev-cp\n        count: 1", "dev-cp\n        count: many"));
  CHECK(leaves_prod_alone("dev-cp\n", "dev-cp\n        colour: red\n"));
  CHECK(leaves_prod_alone("control: [dev-cp]", "control: [none]"));
  CHECK_FALSE(leaves_prod_alone("prod-cp\n", "prod-cp\n        colour: red\n"));
  CHECK_FALSE(leaves_prod_alone("deadAfter: 5m", "deadAfter: 5m, suspnd: true"));
  CHECK_FALSE(leaves_prod_alone("control: [dev-cp]", "control: [dev-cp"));
}

TEST_CASE("S36: a damaged file leaves a cluster alone unless it may hold that cluster's policy") {
  const std::vector<SourceFile> files{
      {"dev.yaml", manifest_of("dev", {"dev"}) + policy_document("{}", "dev")},
      {"prod.yaml", manifest_of("prod", {"prod"})},
      {"new.yaml"}};
  const auto leaves_prod_alone = [&](std::size_t index, const std::string& more) {
    auto changed = files;
    changed.at(index).content += more;
    const auto now = manifest::load(changed, ".");
    REQUIRE_FALSE(now.desired);
    return manifest::leaves_alone("prod", now, manifest::load(files, "."));
  };
  CHECK(leaves_prod_alone(0, "\t["));
  CHECK(leaves_prod_alone(2, manifest_of("new", {"new"}) + "\t["));
  CHECK_FALSE(leaves_prod_alone(1, "\t["));
  CHECK_FALSE(leaves_prod_alone(2, policy_document("{suspend: true", "prod")));
  CHECK_FALSE(leaves_prod_alone(2, policy_document("{suspend: true}", "prd")));
}

}  // namespace repool::test
