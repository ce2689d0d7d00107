#include "forge/address.hpp"

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/http/url.hpp"
#include "support/strings.hpp"

namespace repool::forge {

Kind parse_kind(const std::string& name) {
  if (name == "github") return Kind::GitHub;
  if (name == "gitlab") return Kind::GitLab;
  if (name == "gitea" || name == "forgejo") return Kind::Gitea;
  throw Error("--forge is \"" + printable(name) + "\", but must be github, gitlab, gitea or forgejo");
}

std::string api_root(Kind kind, const std::string& url) {
  const UrlParts parts(trim(url));
  const std::string path(parts.path.substr(0, parts.path.find_last_not_of('/') + 1));
  // The URL is not shown, since it may hold a password.
  if (!parts.is_web() || parts.authority.empty() || !is_made_of(parts.authority, "-._:[]") ||
      !is_made_of(path, "-._~%/"))
    throw Error("--forge-url must be as https://HOST[:PORT][/PATH], with no login and no query");
  const auto scheme = std::string(*parts.scheme) + "://";
  const auto authority = lower_case(parts.authority);
  if (parts.scheme == "http" && !http::Url(scheme + authority).is_loopback()) {
    throw Error("the token is not sent to " + authority + " over plain http; give an https --forge-url");
  }

  if (kind == Kind::GitHub && path.empty()) {
    if (authority == "github.com") return "https://api.github.com";
    if (authority.starts_with("api.")) return scheme + authority;
  }
  const std::string suffix = kind == Kind::GitHub ? "/api/v3" : kind == Kind::GitLab ? "/api/v4" : "/api/v1";
  return scheme + authority + path + (path.ends_with(suffix) ? "" : suffix);
}

}  // namespace repool::forge
