#include "diff/guards/control_plane.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/guards/queued.hpp"
#include "diff/state/etcd_quorum.hpp"

namespace repool::diff {
namespace {

const EtcdMember* unexplained_member(const Inventory& inventory) {
  for (const auto& etcd_member : inventory.input.observation.etcd->members) {
    const auto* state = inventory.find(etcd_member.name);
    if (state == nullptr || state->etcd != &etcd_member) return &etcd_member;
  }
  return nullptr;
}

// Why no control node may change at all.
std::optional<Wait> etcd_doubt(const Inventory& inventory) {
  const auto& etcd = inventory.input.observation.etcd;
  if (!etcd) return std::nullopt;
  if (etcd->members.empty()) {
    return Wait{.reason = wait_reasons::control_plane,
                .message = "no control node changes while etcd cannot be measured: " + etcd->problem};
  }
  const auto* stranger = unexplained_member(inventory);
  if (stranger == nullptr) return std::nullopt;
  return Wait{
      .reason = wait_reasons::unexplained_member,
      .message = fmt::format("etcd member {:x} ('{}' at {}) is on no control machine of this cluster; no "
                             "control node changes until it is explained or removed",
                             stranger->id, stranger->name, stranger->peer_url),
      .command = fmt::format("etcdctl member remove {:x}", stranger->id)};
}

template <typename Rule>
std::optional<Wait> ask_etcd(const Inventory& inventory, const std::string& node, Rule rule) {
  if (const auto doubt = etcd_doubt(inventory)) {
    return Wait{node, doubt->reason,
                fmt::format("control node {} waits until etcd's members are all accounted for", node)};
  }
  const auto& etcd = inventory.input.observation.etcd;
  return etcd ? rule(etcd->members, node) : std::nullopt;
}

// The API servers have to stay up too, and an offline plan knows nothing else.
std::optional<Wait> readiness_guard(const Inventory& inventory, const NodeState& state) {
  int remaining = 0;
  int ready = 0;
  for (const auto& other : inventory.node_states) {
    if (&other == &state || !other.is_control() || !other.joined || other.lost_etcd) continue;
    ++remaining;
    if (other.ready() && !other.withdrawn()) ++ready;
  }
  if (ready * 2 > remaining) return std::nullopt;
  const auto cause = remaining == 0 ? "no other control node has joined"
                                    : fmt::format("only {} of the other {} are Ready", ready, remaining);
  return Wait{state.identity.name, wait_reasons::control_plane,
              fmt::format("control node {} stays, since {}", state.identity.name, cause)};
}

}  // namespace

std::optional<Wait> removal_guard(const Inventory& inventory, const NodeState& state) {
  if (!state.is_control() || !inventory.established()) return std::nullopt;
  if (state.machine != nullptr && !state.lost_etcd && !state.unfinished()) {
    if (auto wait = readiness_guard(inventory, state)) return wait;
  }
  return ask_etcd(inventory, state.identity.name, removal_quorum);
}

std::optional<Wait> outage_guard(const Inventory& inventory, const NodeState& state, bool may_stop_api) {
  if (!state.is_control()) return std::nullopt;
  return ask_etcd(inventory, state.identity.name,
                  [&](const Membership& node_states, const std::string& node) {
                    return outage_quorum(node_states, node, may_stop_api);
                  });
}

std::optional<Wait> admission_guard(const Inventory& inventory, const MachineIdentity& node) {
  return node.role == Role::Control ? ask_etcd(inventory, node.name, admission_quorum) : std::nullopt;
}

bool accepts_api_downtime(const Inventory& inventory) { return inventory.control_desired_nodes <= 2; }

std::vector<Wait> etcd_waits(const Inventory& inventory) {
  // Its member is expected to come and go, and the task has a wait of its own.
  if (std::ranges::any_of(inventory.node_states,
                          [](const NodeState& state) { return state.is_control() && state.busy(); }))
    return {};
  if (auto doubt = etcd_doubt(inventory)) return {std::move(*doubt)};
  std::vector<Wait> waits;
  for (const auto& state : inventory.node_states) {
    if (state.etcd == nullptr || state.etcd->healthy || !state.joined || !state.ready()) continue;
    waits.push_back({state.identity.name, wait_reasons::control_plane,
                     fmt::format("node {} has an unhealthy etcd member", state.identity.name)});
  }
  return waits;
}

std::optional<Wait> destruction_guard(const Inventory& inventory, const NodeState& state) {
  if (!state.is_control()) return std::nullopt;
  const bool api_needed = std::ranges::any_of(inventory.node_states, [](const NodeState& other) {
    return !other.is_control() || other.locked() || other.was_locked;
  });
  if (!api_needed) return std::nullopt;
  return queued(state.identity.name, "only unlocked control nodes are left");
}

}  // namespace repool::diff
