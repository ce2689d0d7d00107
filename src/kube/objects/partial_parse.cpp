#include "kube/objects/partial_parse.hpp"

#include <nlohmann/json.hpp>
#include <simdjson.h>

#include "kube/objects/fields.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

// simdjson's limit on nesting bounds the recursion.
json outlined(simdjson::dom::element value, const json& outline) {
  using Type = simdjson::dom::element_type;
  switch (value.type()) {
    case Type::OBJECT: {
      auto object = json::object();
      for (const auto [name, field] : simdjson::dom::object(value)) {
        if (!outline.is_object()) {
          object[name] = outlined(field, outline);
        } else if (const auto wanted = outline.find(name); wanted != outline.end()) {
          object[name] = outlined(field, *wanted);
        }
      }
      return object;
    }
    case Type::ARRAY: {
      auto array = json::array();
      for (const auto item : simdjson::dom::array(value)) array.push_back(outlined(item, outline));
      return array;
    }
    case Type::STRING:
      return std::string_view(value);
    case Type::INT64:
      return std::int64_t(value);
    case Type::UINT64:
      return std::uint64_t(value);
    case Type::DOUBLE:
      return double(value);
    case Type::BOOL:
      return bool(value);
    default:
      return nullptr;
  }
}

}  // namespace

json parse_outlined(std::string_view text, const json& outline) {
  simdjson::dom::parser parser;
  simdjson::dom::element whole;
  // It refuses a little that is JSON, such as an integer beyond 64 bits.
  if (text.empty() || parser.parse(text.data(), text.size()).get(whole) != simdjson::SUCCESS)
    return parse_or_null(text);
  return outlined(whole, outline);
}

}  // namespace repool::kube
