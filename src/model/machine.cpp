#include "model/machine.hpp"

namespace repool {

std::string to_string(Role role) {
  return role == Role::Control ? "control" : role == Role::Compute ? "compute" : "loadbalancer";
}

std::optional<Role> parse_role(std::string_view text) {
  for (const auto role : {Role::Control, Role::Compute, Role::LoadBalancer}) {
    if (to_string(role) == text) return role;
  }
  return std::nullopt;
}

}  // namespace repool
