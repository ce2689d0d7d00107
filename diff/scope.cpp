#include "diff/scope.hpp"

#include <fmt/format.h>

#include "diff/diff.hpp"
#include "model/error.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"
#include "model/workload.hpp"

namespace repool::diff {

namespace {

void remember_hosts(const ClusterRecord& record, Desired& desired) {
  for (const auto& node : record.nodes) {
    if (node.exists && is_on_static_host(node.identity))
      desired.hosts_elsewhere[node.identity.spec_hash] = node.identity;
  }
}

bool is_of_path(const SourceRevision& source_revision, const Desired& desired, const ClusterRecord& record) {
  if (is_within(record.source_path, source_revision.path)) return true;
  // Its manifest may now be read by a narrower path than before. A copy of it has the same name.
  if (!is_within(source_revision.path, record.source_path) || !desired.manifests.contains(record.manifest))
    return false;
  const auto lineage = lineage_of(source_revision, record);
  return lineage.applied_files.empty() || covers_applied_files(source_revision.path, lineage);
}

bool is_of_branch(const SourceRevision& source_revision, const Desired& desired,
                  const ClusterRecord& record) {
  if (!source_revision.branch.empty() && !record.source_branch.empty())
    return source_revision.branch == record.source_branch;
  const auto lineage = lineage_of(source_revision, record);
  if (lineage.ancestry != Ancestry::Descends) return false;
  if (lineage.branch.empty()) return true;
  // A tag on another environment's branch descends from the applied commit too, if it forked from there.
  return source_revision.branch.empty() &&
         (lineage.is_on_branch || desired.allow_destroy.contains(record.name));
}

}  // namespace

void keep_to_source(const SourceRevision& source_revision, Desired& desired, Recorded& recorded) {
  std::erase_if(recorded, [&](const auto& entry) {
    const ClusterRecord& record = entry.second;
    if (find_spec(desired, record.name) != nullptr ||
        (desired.allow_destroy.contains(record.name) && is_told_to_move(source_revision, record)) ||
        (is_of_path(source_revision, desired, record) && is_of_branch(source_revision, desired, record)))
      return false;
    desired.allow_destroy.erase(record.name);
    remember_hosts(record, desired);
    return true;
  });
}

void narrow_to(const std::string& cluster, Desired& desired, Recorded& recorded) {
  const auto names = cluster_names(desired, recorded);
  if (!names.contains(cluster)) {
    throw Error(fmt::format("there is no cluster {}; the manifests and the status have {}", cluster,
                            names.empty() ? "none" : list_some({names.begin(), names.end()}, 10)));
  }
  keep_clusters([&](const std::string& name) { return name == cluster; }, desired, recorded);
}

void keep_clusters(const std::function<bool(const std::string&)>& keep, Desired& desired,
                   Recorded& recorded) {
  for (const auto& [name, record] : recorded) {
    if (!keep(name)) remember_hosts(record, desired);
  }
  std::erase_if(desired.clusters, [&](const ClusterSpec& spec) { return !keep(spec.name); });
  std::erase_if(desired.allow_destroy, [&](const std::string& name) { return !keep(name); });
  std::erase_if(recorded, [&](const auto& entry) { return !keep(entry.first); });
}

}  // namespace repool::diff
