#include "model/url.hpp"

namespace repool {

UrlParts::UrlParts(std::string_view url) : rest(url) {
  constexpr std::string_view separator = "://";
  if (const auto end = url.find(separator); end != std::string_view::npos) {
    scheme = url.substr(0, end);
    rest.remove_prefix(end + separator.size());
  }
  host_and_port = authority = rest.substr(0, rest.find('/'));
  path = rest.substr(authority.size());
  if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
    login = authority.substr(0, at);
    host_and_port.remove_prefix(at + 1);
  }
}

}  // namespace repool
