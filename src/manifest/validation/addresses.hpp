// IP addresses and host names, each in one spelling.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace repool::manifest {

// Lower-case letters, digits and '-', in parts that are separated by dots.
bool is_dns_subdomain(std::string_view text);
// Kubernetes' "qualified name": an optional DNS prefix and a slash, then up to 63 characters.
bool is_qualified_name(std::string_view key);
// In lower case, without a final dot.
std::string canonical_dns_name(std::string_view text);
// Nothing unless it is an IPv4 address, an IPv6 address or a host name.
std::optional<std::string> canonical_host(const std::string& text);

struct HostAndPort {
  std::string host;  // Canonical, and without brackets.
  int port = 0;      // 0 if none is given.
};
// Reads HOST, HOST:PORT, IPV6, [IPV6] and [IPV6]:PORT.
std::optional<HostAndPort> parse_host_and_port(std::string_view text);

}  // namespace repool::manifest
