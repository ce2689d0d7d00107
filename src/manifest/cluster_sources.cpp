#include "manifest/cluster_sources.hpp"

#include <algorithm>

#include "manifest/validation/documents.hpp"

namespace repool::manifest {
namespace {

using Clusters = std::vector<const ClusterSpec*>;

const std::string& file_of(const YamlNode& node) { return node.position.source->path; }

Layout::Part part_at(const YamlNode& node) {
  return {file_of(node), node.position.line, std::max(node.position.line, node.last_line)};
}

void add_document(const YamlNode& document, const Clusters& clusters, Layout& layout) {
  auto& part = layout.parts.emplace_back(part_at(document));
  part.is_document = true;
  for (const auto* cluster : clusters) {
    part.clusters.insert(cluster->name);
    layout.cluster_files[cluster->name].insert(file_of(document));
  }
}

void add_clusters_and_pools(const YamlNode& spec, const Clusters& clusters, Layout& layout) {
  for (const auto* item : spec["kubernetes"]["clusters"].items)
    layout.parts.emplace_back(part_at(*item)).clusters = {(*item)["name"].text};
  std::map<std::string, std::set<std::string>> users;
  for (const auto* cluster : clusters) {
    for (const auto& pool : cluster->pools) users[pool.name].insert(cluster->name);
  }
  for (const auto* list : {"dynamic", "static"}) {
    for (const auto* item : spec["nodePools"][list].items)
      layout.parts.emplace_back(part_at(*item)).clusters = users[(*item)["name"].text];
  }
}

Diagnostic as_error(const SkippedFile& file) {
  DiagnosticCollector collector;
  collector.error(
      file.where, file.message,
      "It held a document of repool's before this change. Restore it; or, if that document is meant "
      "to go, delete the file.");
  return collector.diagnostics().front();
}

bool is_file_of(const std::string& file, const std::string& cluster, const Layout& layout) {
  const auto found = layout.cluster_files.find(cluster);
  return found != layout.cluster_files.end() && found->second.contains(file);
}

}  // namespace

Layout layout_of(const Documents& documents, const Desired& desired) {
  Layout layout{.damaged_without_policy = documents.damaged_without_policy};
  for (const auto* list :
       {&documents.manifests, &documents.policies, &documents.template_references, &documents.known_risks}) {
    for (const auto* document : *list) layout.own_files.insert(file_of(*document));
  }
  std::map<std::string, Clusters> by_manifest;
  for (const auto& cluster : desired.clusters) by_manifest[cluster.manifest].push_back(&cluster);
  for (const auto* document : documents.manifests) {
    const auto& clusters = by_manifest[(*document)["metadata"]["name"].text];
    for (const auto* cluster : clusters) layout.manifest_files.try_emplace(cluster->name, file_of(*document));
    add_document(*document, clusters, layout);
    add_clusters_and_pools((*document)["spec"], clusters, layout);
  }
  // A policy whose name is misspelt may be meant for any cluster, so it is no part.
  for (const auto* document : documents.policies) {
    const auto clusters = by_manifest.find((*document)["metadata"]["name"].text);
    if (clusters != by_manifest.end()) add_document(*document, clusters->second, layout);
  }
  for (const auto& file : documents.skipped) layout.skipped[file.where.source->path] = as_error(file);
  return layout;
}

bool may_concern(const Diagnostic& error, const std::string& cluster, const Layout& now,
                 const Layout& before) {
  for (const bool in_document : {false, true}) {
    bool is_placed = false;
    for (const auto& part : now.parts) {
      if (part.is_document != in_document || part.file != error.file || error.line < part.first_line ||
          error.line > part.last_line)
        continue;
      if (part.clusters.contains(cluster)) return true;
      is_placed = true;
    }
    if (is_placed) return false;
  }
  if (now.own_files.contains(error.file) || is_file_of(error.file, cluster, before)) return true;
  const bool was_anothers = std::ranges::any_of(
      before.cluster_files, [&](const auto& entry) { return entry.second.contains(error.file); });
  return !was_anothers && !now.damaged_without_policy.contains(error.file);
}

}  // namespace repool::manifest
