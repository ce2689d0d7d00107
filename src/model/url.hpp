// Takes apart text that is meant as a URL, valid or not. libcurl reads the URLs that are requested.
#pragma once

#include <optional>
#include <string_view>

namespace repool {

// It refers to the text.
struct UrlParts {
  explicit UrlParts(std::string_view url);

  // "http" or "https", in lower case.
  bool is_web() const { return scheme == "http" || scheme == "https"; }

  std::optional<std::string_view> scheme;  // Nothing if there is no "://".
  std::string_view rest;                   // All that follows the scheme.
  std::string_view authority;              // The rest, up to its first slash.
  std::string_view path;                   // From that slash on.
  std::optional<std::string_view> login;   // The authority, up to its last "@".
  std::string_view host_and_port;
};

}  // namespace repool
