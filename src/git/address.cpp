#include "git/address.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/strings.hpp"

namespace repool::git {
namespace {

[[noreturn]] void refuse_url(const std::string& why) { throw Error("cannot use the repository URL: " + why); }

void refuse_control_characters(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; })) {
    refuse_url("it holds a control character");
  }
}

std::string decoded_part(std::string_view text) {
  auto decoded = percent_decoded(text);
  refuse_control_characters(decoded);
  return decoded;
}

// ssh puts names into the shell commands of its configuration, so they hold nothing that a shell reads.
bool is_plain_name(std::string_view name, std::string_view punctuation) {
  return !name.starts_with('-') && is_made_of(name, punctuation);
}

// Reads [USER[:PASSWORD]@]HOST[:PORT], and returns what follows the login.
std::string_view read_authority(std::string_view text, Address& address) {
  if (const auto at = text.rfind('@'); at != std::string_view::npos) {
    const auto colon = std::min(text.find(':'), at);
    address.user = decoded_part(text.substr(0, colon));
    if (colon < at) address.password = decoded_part(text.substr(colon + 1, at - colon - 1));
    text.remove_prefix(at + 1);
  }
  const bool bracketed = text.starts_with('[');
  const auto colon = text.find(':', bracketed ? text.find(']') : 0);
  auto host = text.substr(0, colon);
  if (bracketed && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || !is_plain_name(host, bracketed ? ":.%" : "._-"))
    refuse_url("its host name is not valid");
  address.host = host;
  if (colon != std::string_view::npos) {
    address.port = text.substr(colon + 1);
    const int port = parse_count(address.port).value_or(0);
    if (port < 1 || port > 65535) {
      refuse_url("its port is not a number from 1 to 65535; in a password, write \"/\" as %2F");
    }
  }
  return text;
}

Address local_address(std::string_view url, const std::string& path) {
  std::error_code missing;
  auto resolved = std::filesystem::canonical(path, missing);
  if (missing) resolved = std::filesystem::absolute(path);
  return {.kind = Address::Kind::Local, .shown = std::string(url), .path = resolved};
}

Address http_address(const std::string& scheme, std::string_view authority, std::string_view path) {
  if (mentions(path, {"?", "#", " "})) refuse_url("it may hold no query, fragment or space");
  Address address{.kind = Address::Kind::Http};
  const auto server = read_authority(authority, address);
  address.shown = scheme + "://" + std::string(server) + std::string(path);
  address.origin = scheme + "://" + lower_case(server);
  if (address.port == (scheme == "https" ? "443" : "80")) address.origin.erase(address.origin.rfind(':'));
  address.path = path.substr(0, path.find_last_not_of('/') + 1);
  return address;
}

Address ssh_address(std::string_view url, std::string_view authority, const std::string& path) {
  Address address{.kind = Address::Kind::Ssh, .shown = std::string(url)};
  read_authority(authority, address);
  if (!address.password.empty()) refuse_url("SSH takes no password; use --git-ssh-key or an agent");
  if (!is_plain_name(address.user, "._-+@")) refuse_url("its user name is not valid");
  address.path = path.starts_with("/~") ? path.substr(1) : path;
  if (path.empty()) refuse_url("it names no repository on the host");
  if (path.starts_with('-')) refuse_url("its path may not start with \"-\"");
  return address;
}

// As in Git, it is [USER@]HOST:PATH if a colon comes before any slash.
Address schemeless_address(std::string_view url) {
  auto colon = url.find(':');
  if (colon == std::string_view::npos || url.find('/') < colon) return local_address(url, std::string(url));
  if (url.find('[') < colon) colon = url.find(':', url.find(']'));
  if (colon == std::string_view::npos) refuse_url("its host name is not valid");
  const auto path = url.substr(colon + 1);
  if (path.starts_with(':')) refuse_url("remote helpers are not supported");
  if (mentions(path.substr(0, path.find('/')), {"@"}) && !mentions(url.substr(0, colon), {"@"})) {
    refuse_url("it seems to hold a login but no scheme; start it with https://");
  }
  return ssh_address(url, url.substr(0, colon), std::string(path));
}

}  // namespace

Address parse_address(std::string_view url) {
  url = trim(url);
  if (url.empty()) refuse_url("it is empty");
  refuse_control_characters(url);
  const UrlParts parts(url);
  if (!parts.scheme) return schemeless_address(url);

  const auto scheme = lower_case(*parts.scheme);
  const auto authority = parts.authority;
  const auto path = parts.path;
  if (scheme == "http" || scheme == "https") return http_address(scheme, authority, path);
  if (scheme == "ssh" || scheme == "git+ssh" || scheme == "ssh+git") {
    return ssh_address(url, authority, decoded_part(path));
  }
  if (scheme != "file") refuse_url("its scheme is not supported; use https, http, ssh, file or a path");
  if (path.empty() || (!authority.empty() && authority != "localhost")) {
    refuse_url("write a file URL as file:///ABSOLUTE/PATH");
  }
  return local_address(url, decoded_part(path));
}

}  // namespace repool::git
