#include "kube/objects/fields.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <climits>

#include "model/error.hpp"

namespace repool::kube {

using nlohmann::json;

const json& value_at(const json& object, FieldPath path) {
  static const json none;
  const json* value = &object;
  for (const auto name : path) {
    const auto found = value->find(name);
    if (found == value->end()) return none;
    value = &*found;
  }
  return *value;
}

const json& array_at(const json& object, FieldPath path) {
  static const json empty = json::array();
  const auto& value = value_at(object, path);
  return value.is_array() ? value : empty;
}

std::string text_at(const json& object, FieldPath path) {
  const auto& value = value_at(object, path);
  return value.is_string() ? value.get<std::string>() : "";
}

std::vector<std::string> texts_at(const json& object, FieldPath path) {
  std::vector<std::string> texts;
  for (const auto& item : array_at(object, path)) texts.push_back(text_at(item, {}));
  return texts;
}

StringMap text_map_at(const json& object, FieldPath path) {
  StringMap texts;
  const auto& map = value_at(object, path);
  if (!map.is_object()) return texts;
  for (auto entry = map.begin(); entry != map.end(); ++entry) texts[entry.key()] = text_at(*entry, {});
  return texts;
}

std::optional<int> number_at(const json& object, FieldPath path) {
  const auto& value = value_at(object, path);
  if (!value.is_number_integer()) return std::nullopt;
  return static_cast<int>(std::clamp<std::int64_t>(value.get<std::int64_t>(), INT_MIN, INT_MAX));
}

bool flag_at(const json& object, FieldPath path) { return value_at(object, path) == true; }

json parse_or_null(std::string_view text) {
  auto value = json::parse(text, nullptr, false);
  if (value.is_discarded()) return nullptr;
  return value;
}

std::string to_json_text(const json& value) {
  try {
    return value.dump();
  } catch (const json::type_error&) {
    throw Error("cannot send text that is not UTF-8 to Kubernetes");
  }
}

}  // namespace repool::kube
