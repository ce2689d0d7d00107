// Sequences of manifests from outside the project, such as Claudie's own test sets: CLAUDIE_MANIFESTS names a
// folder of folders, each with 1.yaml, 2.yaml and so on, and perhaps a templates.yaml.
#include <algorithm>

#include "manifest/load.hpp"
#include "support/system.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

using Tally = std::map<std::string, int>;

std::string tally_key(Action action, const std::string& cluster, const PoolKey& pool) {
  const auto& [role, balancer, name] = pool;
  return to_string(action) + " " + cluster + " " + to_string(role) + " " + std::string(balancer) + " " +
         std::string(name);
}

// The design's table of changes, worked out pool by pool and without the planner.
void expect_for_pool(const ClusterSpec& cluster, const Pool& pool, const ClusterSpec* was, Tally& tally) {
  const auto add = [&](Action action, int count) {
    if (count > 0) tally[tally_key(action, cluster.name, pool_key(pool))] += count;
  };
  const Pool* old = nullptr;
  for (std::size_t index = 0; was != nullptr && index < was->pools.size(); ++index) {
    if (pool_key(was->pools[index]) == pool_key(pool)) old = &was->pools[index];
  }
  const bool bump = was != nullptr && was->version != cluster.version;
  const int had = old == nullptr ? 0 : old->min_count;
  const int size = std::clamp(had, pool.min_count, pool.max_count);
  int kept = std::min(had, size);
  if (old != nullptr && is_static(pool)) {
    kept = static_cast<int>(std::ranges::count_if(
        pool.hosts, [&](const auto& host) { return std::ranges::count(old->hosts, host) > 0; }));
  } else if (old != nullptr &&
             (old->template_revision != pool.template_revision || (bump && pool.role == Role::Compute))) {
    kept = 0;
  }
  add(Action::CreateNode, size - kept);
  add(Action::RemoveNode, had - kept);
  if (old != nullptr && old->metadata != pool.metadata) add(Action::UpdateNode, kept);
  const bool new_proxy = was != nullptr && was->settings.proxy != cluster.settings.proxy;
  if ((bump || new_proxy) && pool.role != Role::LoadBalancer)
    add(Action::UpgradeNode, bump && pool.role == Role::Control ? size : kept);
}

Tally expected_steps(const Desired& before, const Desired& after) {
  Tally tally;
  for (const auto& cluster : after.clusters) {
    for (const auto& pool : cluster.pools)
      expect_for_pool(cluster, pool, diff::find_spec(before, cluster.name), tally);
  }
  for (const auto& cluster : before.clusters) {
    const auto* now = diff::find_spec(after, cluster.name);
    for (const auto& pool : cluster.pools) {
      const bool stays = now != nullptr && std::ranges::any_of(now->pools, [&](const Pool& other) {
                           return pool_key(other) == pool_key(pool);
                         });
      if (!stays && pool.min_count > 0)
        tally[tally_key(Action::RemoveNode, cluster.name, pool_key(pool))] = pool.min_count;
    }
  }
  return tally;
}

Lines lines_of(const Tally& tally) {
  Lines lines;
  for (const auto& [key, count] : tally) lines.push_back(key + ": " + std::to_string(count));
  return lines;
}

Desired read_step(const std::filesystem::path& file) {
  auto files = manifest::read_path(file);
  const auto templates = file.parent_path() / "templates.yaml";
  if (exists(templates)) files.push_back(manifest::read_path(templates).at(0));
  auto loaded = manifest::load(files, file);
  REQUIRE(loaded.desired);
  return std::move(*loaded.desired);
}

}  // namespace

TEST_CASE("each step of Claudie's test sets validates and gives the right plan" *
          doctest::skip(!environment("CLAUDIE_MANIFESTS"))) {
  int files = 0;
  Lines refused;
  for (const auto& sequence : std::filesystem::directory_iterator(*environment("CLAUDIE_MANIFESTS"))) {
    Desired before;
    for (int step = 1; sequence.is_directory() && exists(sequence.path() / (std::to_string(step) + ".yaml"));
         ++step, ++files) {
      const auto name = sequence.path().filename().string() + "/" + std::to_string(step) + ".yaml";
      CAPTURE(name);
      const auto after = read_step(sequence.path().parent_path() / name);
      const auto plan = diff::plan(after, diff::converged_records(before), {});
      Tally tally;
      for (const auto& cluster : plan.clusters) {
        for (const auto& one : cluster.steps)
          ++tally[tally_key(one.action(), cluster.name, pool_key(one.node))];
        if (is_refused(cluster)) refused.push_back(name + " " + cluster.risks.at(0).name);
      }
      CHECK(lines_of(tally) == lines_of(expected_steps(before, after)));
      before = after;
    }
  }
  CHECK(files == 51);
  CHECK(refused == Lines{"test-set3/2.yaml DestroyNotAllowed"});
}

}  // namespace repool::test
