#include "manifest/load.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/documents.hpp"
#include "manifest/rollout_policy.hpp"
#include "manifest/schema.hpp"
#include "manifest/sections.hpp"
#include "manifest/spelling.hpp"

namespace repool::manifest {
namespace {

// By path, so that their order cannot change which of two clashing documents is called the first. A file
// that was given twice counts once.
std::vector<const SourceFile*> in_path_order(const std::vector<SourceFile>& files) {
  std::vector<const SourceFile*> sorted;
  sorted.reserve(files.size());
  for (const auto& file : files) sorted.push_back(&file);
  const auto identity = [](const SourceFile* file) {
    return std::tie(file->path, file->content, file->problem);
  };
  std::ranges::sort(sorted, {}, identity);
  sorted.erase(
      std::unique(sorted.begin(), sorted.end(),
                  [&](const auto* one, const auto* other) { return identity(one) == identity(other); }),
      sorted.end());
  return sorted;
}

// Whether the name of every manifest is known.
bool read_manifests(const Documents& documents, Shared& shared, Desired& desired) {
  auto& findings = shared.findings;
  for (const auto* node : documents.template_references) {
    shared.templates.add(check_schema(*node, SchemaName::TemplateGitReference, findings), findings);
  }
  Claims names;
  bool all_named = documents.complete;
  for (const auto* node : documents.manifests) {
    const auto document = check_schema(*node, SchemaName::InputManifest, findings);
    const auto& name = document["metadata"]["name"];
    all_named = all_named && name;
    if (name && !names.claim(name.text, name.position, "the InputManifest name " + in_quotes(name.text),
                             "Give each a name of its own. If they are versions of one, read one at a time.",
                             findings)) {
      continue;
    }
    if (name) desired.manifests.insert(name.text);
    read_input_manifest(document, shared, desired);
  }
  std::ranges::sort(desired.clusters, {}, &ClusterSpec::name);
  return all_named;
}

void read_policies(const Documents& documents, bool manifests_known, Shared& shared, Desired& desired) {
  auto& findings = shared.findings;
  Claims names;
  ApiEndpoints api_endpoints;
  for (const auto* node : documents.policies) {
    const auto document = check_schema(*node, SchemaName::RolloutPolicy, findings);
    const auto& name = document["metadata"]["name"];
    const auto* providers = desired.manifests.contains(name.text) ? &shared.providers.at(name.text) : nullptr;
    read_rollout_policy(document, *node, providers, api_endpoints, desired, findings);
    if (!name) continue;
    names.claim(name.text, name.position, "the RolloutPolicy name " + in_quotes(name.text),
                "An InputManifest has at most one policy. Merge them.", findings);
    if (!manifests_known || desired.manifests.contains(name.text)) continue;
    const auto known = suggestion(name.text, {desired.manifests.begin(), desired.manifests.end()});
    findings.error(name.position,
                   fmt::format("RolloutPolicy {} has no InputManifest of that name", in_quotes(name.text)),
                   known.empty() ? "Read it together with its InputManifest." : known);
  }
}

}  // namespace

Loaded load(const std::vector<SourceFile>& files, const std::string& where) {
  Documents documents;
  Findings findings;
  for (const auto* file : in_path_order(files)) collect_documents(*file, documents, findings);

  const Source whole_input{.path = where};
  if (documents.manifests.empty() && documents.complete) {
    findings.error(
        {&whole_input}, "no InputManifest found",
        "Check the path. A manifest has `apiVersion: claudie.io/v1beta1` and `kind: InputManifest`; in "
        "a folder, its file ends in .yaml, .yml or .json.");
  }
  Desired desired;
  Shared shared{findings, documents.secrets};
  const bool manifests_known = read_manifests(documents, shared, desired);
  read_policies(documents, manifests_known, shared, desired);
  // A document that could not be read may be the policy that moves the ranges.
  if (documents.complete) {
    for (const auto& cluster : desired.clusters)
      check_ranges(cluster, shared.networks.at(cluster.name), findings);
  }

  Loaded loaded{.diagnostics = findings.diagnostics()};
  loaded.has_manifest = !documents.manifests.empty() || !documents.complete;
  loaded.only_companions =
      documents.manifests.empty() && !(documents.policies.empty() && documents.template_references.empty());
  for (const auto& secret : documents.secrets) loaded.secret_names.insert(secret.name);
  if (!findings.has_errors()) loaded.desired = std::move(desired);
  return loaded;
}

}  // namespace repool::manifest
