#include "manifest/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "manifest/input/sections.hpp"
#include "manifest/policy/addons.hpp"
#include "manifest/policy/known_risks.hpp"
#include "manifest/policy/rollout_policy.hpp"
#include "manifest/validation/documents.hpp"
#include "manifest/validation/schema.hpp"
#include "model/spelling.hpp"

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

void collect_all(const std::vector<SourceFile>& files, Documents& documents, DiagnosticCollector& collector) {
  for (const auto* file : in_path_order(files)) collect_documents(*file, documents, collector);
}

// Whether the name of every manifest is known.
bool read_manifests(const Documents& documents, Shared& shared, Desired& desired) {
  auto& collector = shared.collector;
  for (const auto* node : documents.template_references) {
    shared.templates.add(check_schema(*node, SchemaName::TemplateGitReference, collector), collector);
  }
  Claims names;
  bool all_named = documents.complete;
  for (const auto* node : documents.manifests) {
    const auto document = check_schema(*node, SchemaName::InputManifest, collector);
    const auto& name = document["metadata"]["name"];
    all_named = all_named && name;
    if (name && !names.claim(name.text, name.position, "the InputManifest name " + in_quotes(name.text),
                             "Give each a name of its own. If they are versions of one, read one at a time.",
                             collector)) {
      continue;
    }
    if (name) desired.manifests.insert(name.text);
    read_input_manifest(document, shared, desired);
  }
  std::ranges::sort(desired.clusters, {}, &ClusterSpec::name);
  return all_named;
}

void read_policies(const Documents& documents, bool manifests_known, KnownRiskFiles& risk_files,
                   Shared& shared, Desired& desired) {
  auto& collector = shared.collector;
  Claims names;
  ApiEndpoints api_endpoints;
  for (const auto* node : documents.policies) {
    const auto document = check_schema(*node, SchemaName::RolloutPolicy, collector);
    const auto& name = document["metadata"]["name"];
    const auto* providers = desired.manifests.contains(name.text) ? &shared.providers.at(name.text) : nullptr;
    read_rollout_policy(document, *node, providers, risk_files, api_endpoints, desired, collector);
    if (!name) continue;
    names.claim(name.text, name.position, "the RolloutPolicy name " + in_quotes(name.text),
                "An InputManifest has at most one policy. Merge them.", collector);
    if (!manifests_known || desired.manifests.contains(name.text)) continue;
    const auto known = suggestion(name.text, {desired.manifests.begin(), desired.manifests.end()});
    collector.error(name.position,
                    fmt::format("RolloutPolicy {} has no InputManifest of that name", in_quotes(name.text)),
                    known.empty() ? "Read it together with its InputManifest." : known);
  }
}

}  // namespace

Loaded load(const std::vector<SourceFile>& files, const std::string& where,
            const NamedFileReader& read_named) {
  Documents documents;
  DiagnosticCollector collector;
  collect_all(files, documents, collector);

  const Source whole_input{.path = where};
  if (documents.manifests.empty()) report_skipped(documents, collector);
  if (documents.manifests.empty() && documents.complete) {
    collector.error(
        {&whole_input}, "no InputManifest found",
        "Check the path. A manifest has `apiVersion: claudie.io/v1beta1` and `kind: InputManifest`; in "
        "a folder, its file ends in .yaml, .yml or .json.");
  }
  Desired desired;
  Shared shared{collector, documents.secrets};
  const bool manifests_known = read_manifests(documents, shared, desired);
  // Where there is no policy to say otherwise.
  const auto agent = network_policy_agent_from("");
  for (auto& cluster : desired.clusters) cluster.addons = {agent};
  KnownRiskFiles risk_files(files, read_named);
  read_policies(documents, manifests_known, risk_files, shared, desired);
  risk_files.check_unnamed(documents, collector);
  // A document that could not be read may be the policy that moves the ranges.
  if (documents.complete) {
    for (const auto& cluster : desired.clusters)
      check_ranges(cluster, shared.networks.at(cluster.name), collector);
  }

  Loaded loaded{.diagnostics = collector.diagnostics()};
  loaded.has_manifest = !documents.manifests.empty() || !documents.complete;
  loaded.only_companions =
      documents.manifests.empty() && !(documents.policies.empty() && documents.template_references.empty());
  loaded.only_known_risks =
      documents.manifests.empty() && !loaded.only_companions && !documents.known_risks.empty();
  for (const auto& secret : documents.secrets) loaded.secret_names.insert(secret.name);
  loaded.layout = layout_of(documents, desired);
  (collector.has_errors() ? loaded.despite_errors : loaded.desired.emplace()) = std::move(desired);
  return loaded;
}

void require_documents_in(const std::set<std::string>& files, Loaded& loaded) {
  for (const auto& file : files) {
    auto damaged = loaded.layout.skipped.extract(file);
    if (!damaged) continue;
    std::erase_if(loaded.diagnostics, [&](const Diagnostic& said) { return said.file == file; });
    loaded.diagnostics.insert(loaded.diagnostics.begin(), std::move(damaged.mapped()));
    if (loaded.desired) loaded.despite_errors = *std::exchange(loaded.desired, std::nullopt);
  }
}

bool leaves_alone(const std::string& cluster, const Loaded& now, const Loaded& before) {
  const auto spec_in = [&](const Desired& desired) {
    const auto found = std::ranges::find(desired.clusters, cluster, &ClusterSpec::name);
    return found == desired.clusters.end() ? nullptr : &*found;
  };
  const auto* spec = spec_in(now.desired ? *now.desired : now.despite_errors);
  const auto* applied = before.desired ? spec_in(*before.desired) : nullptr;
  return spec != nullptr && applied != nullptr && *spec == *applied &&
         std::ranges::none_of(now.diagnostics, [&](const Diagnostic& said) {
           return said.level == Diagnostic::Error && may_concern(said, cluster, now.layout, before.layout);
         });
}

Loaded load_path(const std::filesystem::path& path) {
  return load(read_path(path), path.string(), named_files_on_disk({path}));
}

LoadedPolicy load_policy(const std::filesystem::path& path) {
  const auto files = read_path(path);
  Documents documents;
  DiagnosticCollector collector;
  collect_all(files, documents, collector);
  const Source whole_input{.path = path.string()};
  if (documents.policies.empty()) report_skipped(documents, collector);
  if (documents.policies.empty() && documents.complete) {
    collector.error(
        {&whole_input}, "no RolloutPolicy found",
        "Check the path. A policy has `apiVersion: repool.dev/v1` and `kind: RolloutPolicy`; in a "
        "folder, its file ends in .yaml, .yml or .json.");
  }
  const auto read_named = named_files_on_disk({path});
  KnownRiskFiles risk_files(files, read_named);
  Policy policy;
  for (const auto* node : documents.policies) {
    if (const auto* first = documents.policies.front(); node != first) {
      collector.error(node->position,
                      fmt::format("only one RolloutPolicy can be used, and there is another on {}",
                                  describe(first->position, node->position)),
                      "Give the path of a file that holds only the policy to use.");
    }
    ApiEndpoints no_endpoints;
    Desired no_clusters;
    policy = read_rollout_policy(check_schema(*node, SchemaName::RolloutPolicy, collector), *node, nullptr,
                                 risk_files, no_endpoints, no_clusters, collector);
  }
  LoadedPolicy loaded{.diagnostics = collector.diagnostics()};
  if (!collector.has_errors()) loaded.policy = std::move(policy);
  return loaded;
}

LoadedRisks check_known_risks(const std::vector<SourceFile>& files) {
  Documents documents;
  DiagnosticCollector collector;
  collect_all(files, documents, collector);
  std::map<std::string, std::vector<const YamlNode*>> by_file;
  for (const auto* node : documents.known_risks) by_file[node->position.source->path].push_back(node);
  std::size_t count = 0;
  for (const auto& file : by_file) {
    if (const auto risks = read_known_risks(file.second, collector)) count += risks->size();
  }
  LoadedRisks loaded{.diagnostics = collector.diagnostics()};
  if (!collector.has_errors()) loaded.count = count;
  return loaded;
}

}  // namespace repool::manifest
