#include "model/source_file.hpp"

#include <algorithm>
#include <cctype>

namespace repool {

bool is_source_file_name(std::string_view name) {
  std::string lower(name);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return !is_hidden_name(name) &&
         (lower.ends_with(".yaml") || lower.ends_with(".yml") || lower.ends_with(".json"));
}

}  // namespace repool
