#include "diff/guards.hpp"

#include <fmt/format.h>

namespace repool::diff {

std::optional<Wait> repair_brake(const Inventory& inventory, const Member& member) {
  // With its machine gone or off, no network fault can explain it.
  if (member.machine == nullptr || !member.machine->running) return std::nullopt;
  int total = 0;
  int down = 0;
  for (const auto& other : inventory.members) {
    const bool let_go = other.wanted_by == nullptr && other.node == nullptr;
    if (!other.joined || other.machine == nullptr || let_go) continue;
    ++total;
    // Not only the dead: the victims of one fault reach `deadAfter` moments apart.
    if (!other.ready()) ++down;
  }
  if (down <= 1 || down * 3 <= total) return std::nullopt;
  return Wait{
      member.identity.name, wait_reasons::too_many_dead,
      fmt::format("node {} is not repaired, since {} of {} nodes are down, which is likelier a network "
                  "fault; if its machine is really lost, power it off or delete it at its provider",
                  member.identity.name, down, total)};
}

std::optional<Wait> quorum_guard(const Inventory& inventory, const Member& member) {
  if (member.identity.role != Role::Control || member.machine == nullptr || !inventory.established()) {
    return std::nullopt;
  }
  int remaining = 0;
  int ready = 0;
  for (const auto& other : inventory.members) {
    if (&other == &member || other.identity.role != Role::Control || !other.joined) continue;
    ++remaining;
    if (other.ready()) ++ready;
  }
  if (ready * 2 > remaining) return std::nullopt;
  const auto cause = remaining == 0 ? "no other control node has joined"
                                    : fmt::format("only {} of the other {} are Ready", ready, remaining);
  return Wait{member.identity.name, wait_reasons::control_plane,
              fmt::format("control node {} stays, since {}", member.identity.name, cause)};
}

}  // namespace repool::diff
