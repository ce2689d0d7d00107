#include "providers/hetzner/json.hpp"

#include <nlohmann/json.hpp>

#include <charconv>

#include "model/text.hpp"

namespace repool::hetzner {

const Json& field(const Json& value, std::string_view path) {
  static const Json nothing;
  const Json* place = &value;
  for (const auto& key : split(path, '/')) {
    const auto found = place->find(key);
    if (found == place->end()) return nothing;
    place = &*found;
  }
  return *place;
}

std::string text_at(const Json& value, std::string_view path) {
  const auto& found = field(value, path);
  return found.is_string() ? found.get<std::string>() : "";
}

std::optional<std::int64_t> number_at(const Json& value, std::string_view path) {
  const auto& found = field(value, path);
  if (!found.is_number_integer()) return std::nullopt;
  return found.get<std::int64_t>();
}

std::optional<Id> parse_id(std::string_view text) {
  Id id = 0;
  const auto* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, id);
  if (result.ec != std::errc{} || result.ptr != end || text.front() == '-') return std::nullopt;
  return id;
}

}  // namespace repool::hetzner
