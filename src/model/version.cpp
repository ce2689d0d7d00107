#include "model/version.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool {

std::optional<Version> parse_version(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  text = text.substr(0, text.find_first_of("+-"));
  const auto parts = split(text, '.');
  if (parts.size() != 3 || std::ranges::count(text, '.') != 2) return std::nullopt;
  const auto major = parse_count(parts[0]);
  const auto minor = parse_count(parts[1]);
  const auto patch = parse_count(parts[2]);
  if (!major || !minor || !patch) return std::nullopt;
  return Version{*major, *minor, *patch};
}

std::string to_string(const Version& version) {
  return fmt::format("v{}.{}.{}", version.major, version.minor, version.patch);
}

}  // namespace repool
