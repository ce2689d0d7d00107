#include "diff/data/written_paths.hpp"

#include <algorithm>
#include <utility>

#include "diff/data/host_paths.hpp"
#include "diff/index/controller_index.hpp"
#include "diff/index/lookup.hpp"
#include "diff/index/nodes_by_label.hpp"

namespace repool::diff {
namespace {

constexpr std::size_t most_paths = 32;

using Folders = std::map<std::string, const PersistentVolume*, std::less<>>;  // By claim.

Folders unpinned_folders(const std::vector<Node>& nodes, const std::vector<PersistentVolume>& volumes) {
  Folders folders;
  if (volumes.empty()) return folders;
  const NodesByLabel index(nodes);
  for (const auto& volume : volumes) {
    if (volume.state == PersistentVolume::State::Bound && !volume.path.empty() &&
        is_data_volume_path(volume.path) && index.admitted_by(volume.affinity).size() > 1)
      folders.emplace(volume.claim, &volume);
  }
  return folders;
}

// The first writer stays, or each run of a Job would change the status.
void add_path(StringMap& known, const std::string& path, const std::string& object) {
  const auto stands_for_it = [&](const auto& entry) {
    return entry.second.empty() && is_within(path, entry.first);
  };
  if (std::ranges::none_of(known, stands_for_it)) known.emplace(path, object);
}

// As for a folder of each build. A deep folder is preferred, since one near the root always has files.
void merge_into_folder(StringMap& known) {
  std::map<std::string, std::ptrdiff_t> counts;
  for (const auto& [path, object] : known) {
    for (auto end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1))
      ++counts[path.substr(0, end)];
  }
  const auto gain = [](const auto& entry) {
    return (entry.second - 1) * std::ranges::count(entry.first, '/');
  };
  const auto best = std::ranges::max_element(counts, {}, gain);
  const std::string folder = best == counts.end() || gain(*best) == 0 ? "/" : best->first;
  std::erase_if(known, [&](const auto& entry) { return is_within(entry.first, folder); });
  known.emplace(folder, "");
}

}  // namespace

std::map<std::string, StringMap> find_written_paths(const std::vector<Node>& nodes,
                                                    const std::vector<Pod>& pods,
                                                    const std::vector<PersistentVolume>& volumes) {
  const auto folders = unpinned_folders(nodes, volumes);
  std::map<std::string, StringMap> by_node;
  for (const auto& pod : pods) {
    if (pod.phase == PodPhase::Pending) continue;
    for (const auto& path : data_paths(pod)) by_node[pod.node].emplace(path, workload_name(pod, nullptr));
    for (const auto& claim : pod.claims) {
      const auto* volume = entry_or_null(folders, pod.ns + "/" + claim);
      if (volume != nullptr && std::ranges::count(pod.ephemeral_claims, claim) == 0)
        by_node[pod.node].emplace(volume->path, "PersistentVolume " + volume->name);
    }
  }
  return by_node;
}

void remember_written_paths(StringMap& known, const StringMap& seen) {
  for (const auto& [path, object] : seen) {
    add_path(known, path, object);
    if (known.size() > most_paths) merge_into_folder(known);
  }
}

}  // namespace repool::diff
