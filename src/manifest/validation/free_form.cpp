#include "manifest/validation/free_form.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>

#include "manifest/validation/yaml_to_json.hpp"
#include "model/spelling.hpp"

namespace repool::manifest {
namespace {

template <typename Number, typename Format>
std::optional<Number> number_from(std::string_view text, Format format) {
  Number number{};
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number, format);
  if (read.ec != std::errc() || read.ptr != text.data() + text.size()) return std::nullopt;
  return number;
}

// YAML 1.1's numbers, in which 0644 is octal. Null for anything else.
nlohmann::json plain_number(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.find_first_of(".0123456789") != 0) return nullptr;
  std::string digits(text);
  std::erase(digits, '_');
  const int marked = digits.starts_with("0x")   ? 16
                     : digits.starts_with("0o") ? 8
                     : digits.starts_with("0b") ? 2
                                                : 0;
  const auto whole = marked != 0 ? number_from<std::int64_t>(digits.substr(2), marked)
                                 : number_from<std::int64_t>(digits, digits.starts_with('0') ? 8 : 10);
  if (whole && *whole >= 0) return sign * *whole;
  const auto real = number_from<double>(digits, std::chars_format::general);
  if (!real) return nullptr;
  constexpr double exact_below = 9e15;
  if (*real < exact_below && std::floor(*real) == *real) return sign * static_cast<std::int64_t>(*real);
  return sign * *real;
}

class FreeFormReader {
 public:
  explicit FreeFormReader(DiagnosticCollector& collector) : collector_(collector) {}

  nlohmann::json value(const YamlNode& node, const std::string& path) {
    if (node.custom_tag) {
      collector_.error(node.position, path + " has a YAML tag, which is not supported",
                       "Quote text that starts with !.");
    }
    if (node.type == YamlNode::Type::Scalar) return scalar(node, path);
    if (node.type == YamlNode::Type::Map) return map(node, path);
    if (node.type == YamlNode::Type::Null) return nullptr;
    auto list = nlohmann::json::array();
    for (const auto* item : node.items)
      list.push_back(value(*item, fmt::format("{}[{}]", path, list.size())));
    return list;
  }

 private:
  nlohmann::json scalar(const YamlNode& node, const std::string& path) {
    if (node.quoted) return node.text;
    if (const auto flag = parse_flag(node.text)) return *flag;
    auto number = plain_number(node.text);
    if (number.is_null()) return node.text;
    if (number.is_number_float() && number.dump() != node.text) {
      collector_.warn(node.position, fmt::format("{} is read as the number {}", path, number.dump()),
                      "If it is text, quote it.");
    }
    return number;
  }

  nlohmann::json map(const YamlNode& node, const std::string& path) {
    auto json = nlohmann::json::object();
    for (const auto& entry : node.entries) {
      const auto& key = entry.key->text;
      if (entry.key->type != YamlNode::Type::Scalar) {
        collector_.error(
            entry.key->position, fmt::format("a key in {} is not text", path),
            "Write `key: value`, with the key in quotes if it is null or starts with a bracket.");
        continue;
      }
      json[key] = value(*entry.value, path + "." + shortened(key));
    }
    return json;
  }

  DiagnosticCollector& collector_;
};

}  // namespace

nlohmann::json read_free_form(const YamlNode& node, const std::string& path, DiagnosticCollector& collector) {
  return FreeFormReader(collector).value(node, path);
}

std::string compact_json(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace repool::manifest
