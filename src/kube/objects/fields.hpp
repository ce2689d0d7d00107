// Reads fields out of API objects. One that is missing, null or of another type reads as empty.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/node_metadata.hpp"

namespace repool::kube {

using FieldPath = std::initializer_list<std::string_view>;

// Null if there is none.
const nlohmann::json& value_at(const nlohmann::json& object, FieldPath path);
// Always an array.
const nlohmann::json& array_at(const nlohmann::json& object, FieldPath path);
std::string text_at(const nlohmann::json& object, FieldPath path);
std::vector<std::string> texts_at(const nlohmann::json& object, FieldPath path);
StringMap text_map_at(const nlohmann::json& object, FieldPath path);
std::optional<int> number_at(const nlohmann::json& object, FieldPath path);
bool flag_at(const nlohmann::json& object, FieldPath path);

// Null if it is not JSON.
nlohmann::json parse_or_null(std::string_view text);
// Throws Error if a string in it is not UTF-8.
std::string to_json_text(const nlohmann::json& value);

}  // namespace repool::kube
