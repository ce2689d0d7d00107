#include "manifest/validation/field.hpp"

#include <algorithm>

namespace repool::manifest {

const Field& Field::operator[](std::string_view name) const {
  static const Field not_given;
  static const Field not_known{.state = State::Faulty};
  const auto child = std::ranges::lower_bound(children, name, {}, &Field::key);
  if (child != children.end() && child->key == name) return *child;
  return faulty() ? not_known : not_given;
}

}  // namespace repool::manifest
