#include "cli/common/forge_link.hpp"

#include "model/url.hpp"
#include "secrets/key_text.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

// "https://host:port", with any login left in, so that a URL which has its own equals none of the forge's.
std::string site_of(const std::string& url) {
  if (!UrlParts(url).is_web()) return {};
  return url.substr(0, url.find('/', url.find("//") + 2));
}

}  // namespace

forge::Settings forge_settings(const Options& options) {
  auto given = options.forge;
  if (!options.forge_token_file.empty()) given.token = secrets::read_token(options.forge_token_file);
  given.ca_file = options.source.remote.ca_file;
  return forge::from_environment(std::move(given));
}

std::string status_context(const std::string& command, const SourceOptions& source) {
  const auto path = git::normalise_path(source.path);
  return "repool/" + command + (path == "." ? "" : " " + path) +
         (source.cluster.empty() ? "" : " " + source.cluster);
}

git::RemoteOptions pull_request_remote(git::RemoteOptions remote, const forge::Settings& settings) {
  remote.url = remote.url.empty() ? settings.clone_url : git::upstream_of(remote.url).value_or(remote.url);
  const auto site = site_of(remote.url);
  const bool on_forge =
      !site.empty() && (site == site_of(settings.api_url) || site == site_of(settings.clone_url));
  if (on_forge && remote.token.empty()) remote.token = settings.token;
  return remote;
}

}  // namespace repool::cli
