// IP addresses, ranges and host names, each in one spelling.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace repool::manifest {

struct Ipv4Range {
  std::uint32_t first = 0;
  int prefix = 0;

  std::int64_t size() const { return std::int64_t{1} << (32 - prefix); }
  bool overlaps(const Ipv4Range& other) const {
    return first < other.first + other.size() && other.first < first + size();
  }
};

// Reads "192.168.2.0/24". Host bits are dropped.
std::optional<Ipv4Range> parse_range(const std::string& text);
std::string format_range(const Ipv4Range& range);

// Lower-case letters, digits and '-', in parts that are separated by dots.
bool is_dns_subdomain(std::string_view text);
// In lower case, without a final dot.
std::string canonical_dns_name(std::string_view text);
// Nothing unless it is an IPv4 address, an IPv6 address or a host name.
std::optional<std::string> canonical_host(const std::string& text);

}  // namespace repool::manifest
