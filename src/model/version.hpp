// A Kubernetes version.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace repool {

struct Version {
  int major = 1;
  int minor = 0;
  int patch = 0;
  auto operator<=>(const Version&) const = default;
};

// Reads "1.34.3" or "v1.34.3". A distribution's suffix, as in "v1.34.3+k3s1", is dropped.
std::optional<Version> parse_version(std::string_view text);
// "v1.34.3"
std::string to_string(const Version& version);
// "1.34.3"
inline std::string number_of(const Version& version) { return to_string(version).substr(1); }

}  // namespace repool
