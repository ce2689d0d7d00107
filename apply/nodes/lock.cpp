#include "apply/nodes/lock.hpp"

#include <fmt/format.h>

#include <functional>

#include "diff/state/node_markers.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

using LockEdit = std::function<Node(const Node&)>;

std::vector<Node> read_every_node(Cluster& api, const std::vector<std::string>& names) {
  std::vector<Node> nodes;
  std::vector<std::string> unknown;
  for (const auto& name : names) {
    auto node = api.read_node(name);
    node ? nodes.push_back(std::move(*node)) : unknown.push_back(printable(name));
  }
  if (!unknown.empty())
    throw Error(fmt::format("there is no node {}; nothing was changed", join(unknown, ", and no node ")));
  return nodes;
}

// The kubelet and a rollout write to the Node too. `node` is kept at what was last seen.
void edit_until_stored(Cluster& api, Node& node, const LockEdit& edit) {
  constexpr int most_attempts = 20;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const auto wanted = edit(node);
    if (wanted == node) return;
    if (auto stored = api.update_node(node, wanted)) {
      node = std::move(*stored);
      if (edit(node) == node) return;
      throw Error(
          "the API server took the change, but something there undid it, such as an admission webhook");
    }
    auto fresh = api.read_node(node.name);
    if (!fresh) throw Error("it has been deleted meanwhile");
    node = std::move(*fresh);
  }
  throw Error(fmt::format("others changed it first, {} times running", most_attempts));
}

Disruption disruption_of(const Node& node) {
  if (!node.unschedulable) return Disruption::None;
  return diff::removal_has_begun(node) || diff::is_in_maintenance(node) ? Disruption::Draining
                                                                        : Disruption::Cordoned;
}

NodeEvent lock_event(const Node& node, const LockChange& change) {
  if (change.after.note) return {node.name, node.uid, "Locked", describe(*change.after.note)};
  return {node.name, node.uid, "Unlocked", "the lock is released"};
}

std::vector<LockChange> change_locks(Cluster& api, const std::vector<std::string>& names,
                                     const LockEdit& edit) {
  std::vector<LockChange> changes;
  for (auto& node : read_every_node(api, names)) {
    LockChange change{.node = node.name, .before = {is_locked(node), lock_note(node)}};
    try {
      edit_until_stored(api, node, edit);
    } catch (const Error& error) {
      change.error = error.what();
    }
    change.after = {is_locked(node), lock_note(node)};
    change.disruption = disruption_of(node);
    if (change.error.empty() && change.after != change.before) api.post_event(lock_event(node, change));
    changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace

std::vector<LockChange> lock_nodes(Cluster& api, const std::vector<std::string>& names,
                                   const LockNote& note) {
  return change_locks(api, names, [&](const Node& node) {
    const auto present = lock_note(node);
    return present && present->reason == note.reason ? node : with_lock(node, note);
  });
}

std::vector<LockChange> unlock_nodes(Cluster& api, const std::vector<std::string>& names) {
  return change_locks(api, names, without_lock);
}

}  // namespace repool::apply
