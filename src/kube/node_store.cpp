#include "kube/node_store.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace repool::kube {
namespace {

// Within one resource, versions are decimal numbers of any length that only grow.
bool is_later_version(const std::string& version, const std::string& than) {
  return version.size() != than.size() ? version.size() > than.size() : version > than;
}

bool same_but_for_version(std::optional<Node> one, const std::optional<Node>& other) {
  if (one && other) one->resource_version = other->resource_version;
  return one == other;
}

// Whether `node` was made after `gone` went, and merely has its name.
bool is_successor(const Node& node, const Node& gone) {
  return node.uid != gone.uid && is_later_version(node.resource_version, gone.resource_version);
}

}  // namespace

std::optional<Node> NodeStore::shown(const std::string& name) const {
  const auto observation = observations_.find(name);
  const bool sighted = observation != observations_.end();
  if (sighted && !observation->second.gone) return observation->second.node;
  const auto node = watched_.find(name);
  if (node == watched_.end() || (sighted && !is_successor(node->second, observation->second.node)))
    return std::nullopt;
  return node->second;
}

std::vector<Node> NodeStore::all_shown() const {
  std::set<std::string> names;
  for (const auto& entry : watched_) names.insert(entry.first);
  for (const auto& entry : observations_) names.insert(entry.first);
  std::vector<Node> nodes;
  for (const auto& name : names) {
    if (auto node = shown(name)) nodes.push_back(std::move(*node));
  }
  return nodes;
}

std::vector<Node> NodeStore::all() const {
  const std::lock_guard lock(mutex_);
  return all_shown();
}

std::optional<Node> NodeStore::find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return shown(name);
}

bool NodeStore::watch_has_passed(const Observation& observation) const {
  if (is_later_version(observation.node.resource_version, position_)) return false;
  const auto node = watched_.find(observation.node.name);
  return !observation.gone || node == watched_.end() || node->second.uid != observation.node.uid;
}

void NodeStore::drop_if_passed(const std::string& name) {
  const auto observation = observations_.find(name);
  if (observation != observations_.end() && watch_has_passed(observation->second))
    observations_.erase(observation);
}

void NodeStore::change(const std::string& name, const std::function<void()>& edit) {
  std::unique_lock lock(mutex_);
  auto before = shown(name);
  edit();
  drop_if_passed(name);
  // Before the first list there is no view to change.
  const bool changed = !position_.empty() && !same_but_for_version(std::move(before), shown(name));
  lock.unlock();
  if (changed) on_change_();
}

void NodeStore::begin_list() {
  const std::lock_guard lock(mutex_);
  listed_.clear();
  ++lists_begun_;
}

void NodeStore::add_listed(Node node) {
  const std::lock_guard lock(mutex_);
  auto& slot = listed_[node.name];
  slot = std::move(node);
}

void NodeStore::end_list(const std::string& version) {
  std::unique_lock lock(mutex_);
  const auto before = position_.empty() ? std::vector<Node>{} : all_shown();
  watched_ = std::exchange(listed_, {});
  position_ = version;
  // A list outranks all that was seen before it began, even if versions went back, as after an etcd restore.
  std::erase_if(observations_, [this](const auto& entry) {
    return entry.second.lists_begun < lists_begun_ || watch_has_passed(entry.second);
  });
  const bool changed = !std::ranges::equal(before, all_shown(), same_but_for_version);
  lock.unlock();
  if (changed) on_change_();
}

void NodeStore::watched(const Node& node) {
  change(node.name, [&] {
    watched_[node.name] = node;
    position_ = node.resource_version;
  });
}

void NodeStore::watched_deletion(const Node& node) {
  change(node.name, [&] {
    watched_.erase(node.name);
    position_ = node.resource_version;
  });
}

void NodeStore::saw(const Node& node) {
  change(node.name, [&] {
    if (const auto known = observations_.find(node.name); known != observations_.end()) {
      const auto& earlier = known->second;
      const bool newer = earlier.gone
                             ? is_successor(node, earlier.node)
                             : is_later_version(node.resource_version, earlier.node.resource_version);
      if (!newer) return;
    }
    observations_[node.name] = {.node = node, .lists_begun = lists_begun_};
  });
}

void NodeStore::saw_gone(const Node& last) {
  change(last.name, [&] {
    const auto known = observations_.find(last.name);
    if (known != observations_.end() && is_successor(known->second.node, last)) return;
    observations_[last.name] = {.node = last, .gone = true, .lists_begun = lists_begun_};
  });
}

}  // namespace repool::kube
