// YAML -> JSON, with each scalar given the type that the schema expects there. Private to schema.cpp.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"

namespace repool::manifest {

// One place in a JSON Schema, with `$ref` followed.
class Shape {
 public:
  Shape(const nlohmann::json& root, const nlohmann::json& node);

  // The type other than null; empty where anything goes.
  std::string type() const;
  // Null if the schema does not have the keyword here.
  const nlohmann::json& operator[](const char* keyword) const;
  std::vector<std::string> property_names() const;
  bool requires_property(const std::string& name) const;
  // The shape of a list's items, or of a map's value under `key`.
  std::optional<Shape> child(const std::string& key = {}) const;

 private:
  const nlohmann::json* root_;
  const nlohmann::json* node_;
};

std::optional<std::int64_t> parse_whole_number(std::string_view text);
std::optional<bool> parse_flag(std::string_view text);

// Fills in `field` and returns its JSON. It reports what valijson cannot, or not well: every unknown field,
// retired fields, and text that is too long for std::regex, which recurses once for each character.
nlohmann::json convert(const YamlNode& document, const Shape& shape, Field& field,
                       DiagnosticCollector& collector);

// How a message names the field.
std::string name_of(const Field& field);
// Reports "FIELD `complaint`" and takes the field's value away.
void reject(Field& field, DiagnosticCollector& collector, std::string_view complaint, std::string hint);

}  // namespace repool::manifest
