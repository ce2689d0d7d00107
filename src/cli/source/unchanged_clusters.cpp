#include "cli/source/unchanged_clusters.hpp"

#include <algorithm>

#include "diff/state/inventory.hpp"

namespace repool::cli {
namespace {

// A repair would run them as they are at the new commit.
bool has_same_modules(git::Repository& repository, const ClusterSpec& cluster, const git::Commit& before,
                      const git::Commit& after) {
  return std::ranges::all_of(cluster.providers, [&](const auto& entry) {
    const auto& folder = entry.second.module.source;
    return !folder.starts_with("./") || repository.id_at(before, folder) == repository.id_at(after, folder);
  });
}

// An invalid commit with one cluster is that cluster's to refuse.
bool has_other_cluster(const std::string& cluster, const manifest::Loaded& loaded) {
  return loaded.layout.manifest_files.size() > loaded.layout.manifest_files.count(cluster);
}

}  // namespace

std::map<std::string, apply::Unchanged> find_unchanged(git::Repository& repository,
                                                       const Checkout& checkout) {
  const auto& now = checkout.loaded;
  const auto desired = std::make_shared<const Desired>(now.desired ? *now.desired : now.despite_errors);
  auto unmoved = checkout.origin;
  unmoved.move_from.clear();
  std::map<std::string, apply::Unchanged> unchanged;
  for (const auto& [name, record] : checkout.recorded) {
    const auto* spec = diff::find_spec(*desired, name);
    if (spec == nullptr || !diff::has_owner(record) || diff::source_refusal(unmoved, &record)) continue;
    auto origin = unmoved;
    if (!now.desired || record.source_path != origin.path ||
        checkout.applied->id_of(record) != origin.commit) {
      const auto* then = checkout.applied->read(record);
      if (then == nullptr || !manifest::leaves_alone(name, now, then->loaded) ||
          !(now.desired || has_other_cluster(name, now) || has_other_cluster(name, then->loaded)) ||
          !has_same_modules(repository, *spec, then->commit, checkout.commit))
        continue;
      origin.commit = then->commit.id;
      origin.author = then->commit.author;
      origin.subject = then->commit.subject;
      origin.path = record.source_path;
      // Another run may apply a later commit meanwhile.
      origin.ask_git = [ask = unmoved.ask_git, applied = origin.commit](const ClusterRecord& stored) {
        auto lineage = ask(stored);
        if (lineage.applied_commit != applied) lineage.ancestry = Ancestry::Apart;
        return lineage;
      };
    }
    unchanged[name] = {std::move(origin), desired};
  }
  return unchanged;
}

}  // namespace repool::cli
