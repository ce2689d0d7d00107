// IP addresses and host names, each in one spelling.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace repool::manifest {

// Lower-case letters, digits and '-', in parts that are separated by dots.
bool is_dns_subdomain(std::string_view text);
// In lower case, without a final dot.
std::string canonical_dns_name(std::string_view text);
// Nothing unless it is an IPv4 address, an IPv6 address or a host name.
std::optional<std::string> canonical_host(const std::string& text);

}  // namespace repool::manifest
