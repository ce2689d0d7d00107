#include "model/machine.hpp"

namespace repool {

std::string to_string(Role role) { return role == Role::Control ? "control" : "compute"; }

std::optional<Role> parse_role(std::string_view text) {
  if (text == "control") return Role::Control;
  if (text == "compute") return Role::Compute;
  return std::nullopt;
}

}  // namespace repool
