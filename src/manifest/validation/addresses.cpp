#include "manifest/validation/addresses.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "model/text.hpp"

namespace repool::manifest {

bool is_dns_subdomain(std::string_view text) {
  if (text.empty() || text.size() > 253) return false;
  const auto parts = split(text, '.');
  return join(parts, ".") == text && std::ranges::all_of(parts, [](const std::string& part) {
           return part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos &&
                  !part.starts_with('-') && !part.ends_with('-');
         });
}

bool is_qualified_name(std::string_view key) {
  if (const auto slash = key.find('/'); slash != std::string_view::npos) {
    if (!is_dns_subdomain(key.substr(0, slash))) return false;
    key.remove_prefix(slash + 1);
  }
  const auto alphanumeric = [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) != 0; };
  const auto allowed = [&](unsigned char letter) {
    return alphanumeric(letter) || letter == '-' || letter == '_' || letter == '.';
  };
  return !key.empty() && key.size() <= 63 && alphanumeric(static_cast<unsigned char>(key.front())) &&
         alphanumeric(static_cast<unsigned char>(key.back())) && std::ranges::all_of(key, allowed);
}

std::string canonical_dns_name(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  return lower_case(text);
}

std::optional<std::string> canonical_host(const std::string& text) {
  for (const int family : {AF_INET, AF_INET6}) {
    in6_addr address{};
    std::array<char, INET6_ADDRSTRLEN> spelled{};
    if (inet_pton(family, text.c_str(), &address) == 1) {
      return inet_ntop(family, &address, spelled.data(), spelled.size());
    }
  }
  auto name = canonical_dns_name(text);
  const bool mistyped_address = name.find_first_not_of("0123456789.") == std::string::npos;
  if (mistyped_address || !is_dns_subdomain(name)) return std::nullopt;
  return name;
}

std::optional<HostAndPort> parse_host_and_port(std::string_view text) {
  constexpr int highest_port = 65535;
  HostAndPort parsed;
  const auto colon = text.rfind(':');
  if (colon != std::string_view::npos && (text.find(':') == colon || text[colon - 1] == ']')) {
    parsed.port = parse_count(text.substr(colon + 1)).value_or(0);
    if (parsed.port == 0 || parsed.port > highest_port) return std::nullopt;
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']') && text.find(':') != std::string_view::npos)
    text = text.substr(1, text.size() - 2);
  const auto host = canonical_host(std::string(text));
  if (!host) return std::nullopt;
  parsed.host = *host;
  return parsed;
}

}  // namespace repool::manifest
