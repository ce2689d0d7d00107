// Reading answers in which a field may be absent or null.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace repool::hetzner {

using Json = nlohmann::json;
using Id = std::int64_t;

// What is at a path such as "public_net/ipv4"; null if there is nothing. Null iterates as an empty list.
const Json& field(const Json& value, std::string_view path);
// Empty unless a string is there.
std::string text_at(const Json& value, std::string_view path);
// Nothing unless a whole number is there.
std::optional<std::int64_t> number_at(const Json& value, std::string_view path);

// Nothing unless it is all digits, and fits.
std::optional<Id> parse_id(std::string_view text);

}  // namespace repool::hetzner
