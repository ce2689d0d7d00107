#include "diff/scope.hpp"

#include <fmt/format.h>

#include "diff/diff.hpp"
#include "diff/identity.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::diff {

namespace {

void remember_hosts(const ClusterRecord& record, Desired& desired) {
  for (const auto& node : record.nodes) {
    if (node.exists && is_host_hash(node.identity.spec_hash))
      desired.hosts_elsewhere[node.identity.spec_hash] = node.identity;
  }
}

}  // namespace

void keep_to_source(const std::string& source_path, Desired& desired, Recorded& recorded) {
  const auto contains = [](const std::string& folder, const std::string& path) {
    return folder == "." || (path + "/").starts_with(folder + "/");
  };
  std::erase_if(recorded, [&](const auto& entry) {
    const ClusterRecord& record = entry.second;
    // Its manifest may now be read by a narrower path than before.
    const bool narrowed =
        desired.manifests.contains(record.manifest) && contains(record.source_path, source_path);
    if (find_spec(desired, record.name) != nullptr || narrowed || contains(source_path, record.source_path))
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
