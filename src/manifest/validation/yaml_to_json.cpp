#include "manifest/validation/yaml_to_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "manifest/yaml/encoding.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {

using Json = nlohmann::json;

namespace {

// Paths leave out "spec.", which nearly all of them would start with.
std::string path_below(const Field& parent, const std::string& key) {
  return parent.path.empty() || parent.path == "spec" ? shortened(key) : parent.path + "." + shortened(key);
}

class Converter {
 public:
  explicit Converter(DiagnosticCollector& collector) : collector_(collector) {}

  // Null if the field is rejected, and a stand-in of the wrong type if the node has one.
  Json value(const YamlNode& node, const Shape& shape, Field& field) {
    field.state = Field::State::Valid;
    field.position = node.position;
    const auto type = shape.type();
    if (type.empty()) return nullptr;
    if (node.custom_tag) {
      reject(field, collector_, "has a YAML tag, which is not supported", "Quote text that starts with !.");
      return nullptr;
    }
    switch (node.type) {
      case YamlNode::Type::Scalar:
        return scalar(node, shape, field);
      case YamlNode::Type::List:
        return type == "array" ? list(node, shape, field) : Json::array();
      case YamlNode::Type::Map:
        return type == "object" ? map(node, shape, field) : Json::object();
      case YamlNode::Type::Null:
        break;
    }
    return nullptr;
  }

 private:
  Json scalar(const YamlNode& node, const Shape& shape, Field& field) {
    field.text = node.text;
    const auto type = node.quoted ? "string" : shape.type();
    if (const auto number = type == "integer" ? parse_whole_number(node.text) : std::nullopt) {
      constexpr std::int64_t largest = std::numeric_limits<int>::max();
      field.number = static_cast<int>(std::clamp(*number, -largest, largest));
      return *number;
    }
    if (const auto flag = type == "boolean" ? parse_flag(node.text) : std::nullopt) return field.flag = *flag;

    // Text with a length limit is a name of some sort. Every pattern in the schemas comes with one.
    if (const auto& most = shape["maxLength"]; most.is_number()) {
      if (node.text.size() > most.get<std::size_t>()) {
        reject(field, collector_, fmt::format("is longer than {} characters", most.dump()), "Shorten it.");
      } else if (std::ranges::any_of(node.text, is_control)) {
        reject(field, collector_, "has a line break or another control character", "Write it on one line.");
      }
    }
    return field ? Json(node.text) : Json();
  }

  Json list(const YamlNode& node, const Shape& shape, Field& field) {
    if (const auto& most = shape["maxItems"];
        most.is_number() && node.items.size() > most.get<std::size_t>()) {
      reject(field, collector_,
             fmt::format("has {} items, and the limit is {}", node.items.size(), most.dump()),
             "Split it up.");
      return nullptr;
    }
    const auto item_shape = shape.child().value();
    auto json = Json::array();
    field.children.reserve(node.items.size());
    for (const auto* item : node.items) {
      const auto& name = (*item)["name"].text;
      const auto label = name.empty() ? std::to_string(json.size()) : shortened(name);
      Field child{.path = fmt::format("{}[{}]", field.path, label), .key_position = item->position};
      json.push_back(value(*item, item_shape, child));
      field.children.push_back(std::move(child));
    }
    return json;
  }

  Json map(const YamlNode& node, const Shape& shape, Field& field) {
    auto json = Json::object();
    const bool free_keys = shape["properties"].is_null();
    enclosing_.push_back(shape);
    for (const auto& entry : node.entries) {
      const auto key = entry.repeats ? std::nullopt : known_key(*entry.key, node, shape, field);
      if (!key || json.contains(*key)) continue;
      const bool is_null = entry.value->type == YamlNode::Type::Null;
      const auto child_shape = shape.child(*key).value();
      // Some fields are guards, which a file that is cut after their key must not switch off.
      const bool needs_value = shape.requires_property(*key) || !child_shape["needsValue"].is_null();
      if (is_null && !free_keys && !needs_value) continue;

      Field child{.key = *key, .path = path_below(field, *key), .key_position = entry.key->position};
      auto converted = value(*entry.value, child_shape, child);
      json[*key] = is_null && free_keys && child_shape.type() == "string" ? Json("") : std::move(converted);
      if (const auto& instead = child_shape["deprecationMessage"]; instead.is_string()) {
        collector_.warn(child.key_position, child.path + " is retired", instead.get<std::string>());
      }
      field.children.push_back(std::move(child));
    }
    enclosing_.pop_back();
    // valijson reports these, and the rules should not do so again.
    for (const auto& required : shape["required"]) {
      const auto& key = required.get_ref<const std::string&>();
      if (!json.contains(key)) field.children.push_back({.state = Field::State::Faulty, .key = key});
    }
    std::ranges::sort(field.children, {}, &Field::key);
    return json;
  }

  // A misspelt key is reported and then read as what was meant, so that one slip gives one error.
  std::optional<std::string> known_key(const YamlNode& key, const YamlNode& map, const Shape& shape,
                                       const Field& field) {
    if (key.type != YamlNode::Type::Scalar) {
      collector_.error(key.position, fmt::format("a key in {} is not text", name_of(field)),
                       "Write `key: value`, with the key in quotes if it is null or starts with a bracket.");
      return std::nullopt;
    }
    if (shape.child(key.text)) return key.text;
    if (shape["additionalProperties"].is_null()) return std::nullopt;

    const auto names = shape.property_names();
    auto meant = collector_.full() ? std::nullopt : nearest(key.text, names);
    auto hint = collector_.full() ? ""
                : meant           ? suggestion(key.text, names)
                                  : where_it_belongs(key.text, shape);
    collector_.error(key.position, fmt::format("unknown field {} in {}", in_quotes(key.text), name_of(field)),
                     std::move(hint));
    return meant && map[*meant].type == YamlNode::Type::Null ? meant : std::nullopt;
  }

  std::string where_it_belongs(const std::string& key, const Shape& shape) const {
    const auto names = shape.property_names();
    for (const auto& name : names) {
      if (shape.child(name).value()["properties"].contains(key))
        return fmt::format("It belongs under {}.", name);
    }
    if (enclosing_.size() > 1 && enclosing_[enclosing_.size() - 2]["properties"].contains(key)) {
      return "It belongs one level further out: indent it less.";
    }
    return suggestion(key, names);
  }

  DiagnosticCollector& collector_;
  std::vector<Shape> enclosing_;  // The maps that are being converted, outermost first.
};

}  // namespace

Shape::Shape(const Json& root, const Json& node) : root_(&root), node_(&node) {
  if (const auto& reference = (*this)["$ref"]; reference.is_string()) {
    const auto& target = reference.get_ref<const std::string&>();
    node_ = &root.at("definitions").at(target.substr(target.rfind('/') + 1));
  }
}

std::string Shape::type() const {
  const auto& type = (*this)["type"];
  return type.is_null() ? "" : (type.is_array() ? type.front() : type).get<std::string>();
}

const Json& Shape::operator[](const char* keyword) const {
  static const Json none;
  const auto found = node_->find(keyword);
  return found == node_->end() ? none : *found;
}

std::vector<std::string> Shape::property_names() const {
  std::vector<std::string> names;
  const auto& properties = (*this)["properties"];
  for (auto property = properties.begin(); property != properties.end(); ++property) {
    if (!property->contains("deprecationMessage")) names.push_back(property.key());
  }
  return names;
}

bool Shape::requires_property(const std::string& name) const {
  const auto& required = (*this)["required"];
  return std::find(required.begin(), required.end(), name) != required.end();
}

std::optional<Shape> Shape::child(const std::string& key) const {
  if (const auto& properties = (*this)["properties"]; properties.contains(key)) {
    return Shape(*root_, properties.at(key));
  }
  for (const auto* keyword : {"items", "additionalProperties"}) {
    if ((*this)[keyword].is_object()) return Shape(*root_, (*this)[keyword]);
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_whole_number(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.ends_with(".0")) text.remove_suffix(2);
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  std::int64_t number = std::numeric_limits<std::int32_t>::max();  // Stays if the digits are too many.
  std::from_chars(text.data(), text.data() + text.size(), number);
  if (text.starts_with('0') && number > 7) return std::nullopt;  // To kubectl, 010 is eight.
  return negative ? -number : number;
}

// YAML 1.1's words, as kubectl reads them.
std::optional<bool> parse_flag(std::string_view text) {
  const auto word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "y") return true;
  if (word == "false" || word == "no" || word == "off" || word == "n") return false;
  return std::nullopt;
}

Json convert(const YamlNode& document, const Shape& shape, Field& field, DiagnosticCollector& collector) {
  field.key_position = document.position;
  return Converter(collector).value(document, shape, field);
}

std::string name_of(const Field& field) { return field.path.empty() ? "the document" : field.path; }

void reject(Field& field, DiagnosticCollector& collector, std::string_view complaint, std::string hint) {
  const auto& where = field.position.line == field.key_position.line ? field.position : field.key_position;
  collector.error(where, fmt::format("{} {}", name_of(field), complaint), std::move(hint));
  field = {.state = Field::State::Faulty, .key = field.key, .path = field.path};
}

}  // namespace repool::manifest
