#include "manifest/addresses.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "manifest/spelling.hpp"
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

}  // namespace repool::manifest
