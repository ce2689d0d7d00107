#include "manifest/validation/urls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "manifest/validation/addresses.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"

namespace repool::manifest {
namespace {

constexpr int default_api_port = 6443;
constexpr int first_minor_with_own_repository = 24;
constexpr std::string_view kubeadm_image_repository = "registry.k8s.io";
// None means anything within quotes to a shell, to systemd or to apt.
constexpr std::string_view url_signs = "-._~:/%+@=,![]";

bool is_web_url(std::string_view url) {
  const UrlParts parts(url);
  return parts.is_web() && is_made_of(url, url_signs) && parse_host_and_port(parts.host_and_port).has_value();
}

void mind_password(const Field& url, DiagnosticCollector& collector) {
  const auto rest = UrlParts(url.text).rest;
  const auto at = rest.rfind('@');
  const auto colon = rest.find(':');
  if (at == std::string_view::npos || colon > at || rest.find('/') < colon) return;
  // Never the password alone, or a pull request could choose words to blank out of its own plan.
  log::add_secret(rest.substr(0, at + 1));
  collector.warn(url.position, url.path + " holds a password",
                 "Whoever can read the repository has it. Admit the hosts by their addresses instead.");
}

std::string read_no_proxy(const Field& field, DiagnosticCollector& collector) {
  auto text = lower_case(field.text);
  std::ranges::replace_if(
      text, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; }, ',');
  std::set<std::string> entries;
  for (auto& entry : split(text, ',')) {
    if (!is_made_of(entry, "-._:/*[]")) {
      collector.error(
          field.position,
          fmt::format("{} has {}, which is no host, domain or range", field.path, in_quotes(entry)),
          "Write them with commas between, as in .example.com,10.0.0.0/8.");
    }
    entries.insert(std::move(entry));
  }
  return join({entries.begin(), entries.end()}, ",");
}

std::string read_signing_key(const Field& field, DiagnosticCollector& collector) {
  const auto key = trim(field.text);
  if (key.empty()) return "";
  if (!key.starts_with("-----BEGIN PGP PUBLIC KEY BLOCK-----\n") ||
      !key.ends_with("\n-----END PGP PUBLIC KEY BLOCK-----")) {
    collector.error(field.key_position, field.path + " is not an armoured OpenPGP public key",
                    "Write `key: |`, and below it, indented, all that `gpg --export --armor` prints.");
  }
  return std::string(key) + "\n";
}

std::string read_api_endpoint(const Field& field, const std::string& cluster,
                              DiagnosticCollector& collector) {
  if (field.text.empty()) return "";
  const auto address = parse_host_and_port(replace_all(field.text, "{cluster}", cluster));
  if (!address) {
    collector.error(field.position, field.path + " is not HOST or HOST:PORT",
                    "As in api.{cluster}.example.com or \"[2001:db8::1]:443\": no https://, a port up to "
                    "65535, and no placeholder but {cluster}.");
    return "";
  }
  const bool ipv6 = address->host.find(':') != std::string::npos;
  return fmt::format("{}:{}", ipv6 ? "[" + address->host + "]" : address->host,
                     address->port == 0 ? default_api_port : address->port);
}

std::vector<std::string> read_cert_sans(const Field& list, const std::string& cluster,
                                        DiagnosticCollector& collector) {
  std::set<std::string> names;
  for (const auto& item : list.children) {
    if (!item) continue;
    const auto text = replace_all(item.text, "{cluster}", cluster);
    const bool wildcard = text.starts_with("*.");
    const auto host = canonical_host(wildcard ? "x" + text.substr(1) : text);
    if (host) {
      names.insert(wildcard ? "*" + host->substr(1) : *host);
    } else {
      collector.error(item.position, item.path + " is not an IP address or a host name",
                      "Give it without a scheme or a port. A name may start with *. and hold {cluster}.");
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace

InstallationProxy read_proxy(const Field& field, DiagnosticCollector& collector) {
  const auto& mode = field["mode"];
  const auto& endpoint = field["endpoint"];
  mind_password(endpoint, collector);
  if (mode.text == "on" && endpoint.text.empty() && !endpoint.faulty()) {
    collector.warn(mode.position, field.path + " is on, but has no endpoint",
                   "repool uses a proxy only if the manifest gives its endpoint.");
  }
  if (mode.text == "off" || endpoint.text.empty()) return {};
  auto url = UrlParts(endpoint.text).scheme ? endpoint.text : "http://" + endpoint.text;
  if (url.ends_with('/')) url.pop_back();
  if (!is_web_url(url)) {
    collector.error(endpoint.position, endpoint.path + " is not an http or https URL",
                    "Write it as http://proxy.example.com:3128, with any sign in a login percent-encoded.");
  }
  return {url, read_no_proxy(field["noProxy"], collector)};
}

PackageRepository read_package_repository(const Field& field, const RepositoryKind& kind,
                                          DiagnosticCollector& collector) {
  const auto& url = field["url"];
  const auto& trusted = field["trusted"];
  PackageRepository repository{
      .url = kind.usual_url, .key = read_signing_key(field["key"], collector), .trusted = trusted.flag};
  if (repository.trusted && !repository.key.empty()) {
    collector.error(trusted.position, field.path + " has both key and trusted",
                    "With trusted no signature is checked. Keep one of them.");
  }
  if (!url) return repository;
  mind_password(url, collector);
  repository.url = url.text.ends_with('/') ? url.text : url.text + "/";
  const auto sample = replace_all(repository.url, kind.placeholder, "sample");
  const bool local =
      (sample.starts_with("file:///") || (sample.starts_with("file:/") && !sample.starts_with("file://"))) &&
      is_made_of(sample, url_signs);
  if (!local && !is_web_url(sample)) {
    collector.error(url.position, url.path + " is not an https, http or file URL",
                    fmt::format("Write it as {} or file:///srv/debs/. The only placeholder is {}; "
                                "percent-encode spaces and other signs.",
                                kind.example, kind.placeholder));
  } else if (sample.starts_with("http://") && repository.key.empty() && !repository.trusted &&
             !trusted.faulty() && !field["key"].faulty()) {
    collector.error(url.position, url.path + " is plain http, over which its key cannot be fetched safely",
                    "Use https, give the key, or set `trusted: true` if the repository is not signed.");
  }
  return repository;
}

void check_package_minor(const Field& url, const ClusterSpec& cluster, DiagnosticCollector& collector) {
  // A version that is faulty has been reported.
  if (url.text.find("{minor}") != std::string::npos || cluster.version == Version()) return;
  const auto rest = UrlParts(url.text).rest;
  std::string path(rest.substr(std::min(rest.find('/'), rest.size())));
  std::ranges::replace_if(
      path, [](char sign) { return sign == '-' || sign == '_' || sign == ':'; }, '/');
  std::optional<int> other;
  for (const auto& word : split(path, '/')) {
    const auto version = parse_version(word).value_or(parse_version(word + ".0").value_or(Version()));
    if (version.major != 1) continue;
    if (version.minor == cluster.version.minor) return;
    // A lower number is more likely the mirror's own.
    if (version.minor >= first_minor_with_own_repository) other = version.minor;
  }
  if (!other) return;
  collector.warn(
      url.position,
      fmt::format("{} is fixed to 1.{}, but cluster {} is at {}", url.path, *other, in_quotes(cluster.name),
                  to_string(cluster.version)),
      "No node can join or be upgraded unless it has that version's packages. Write {minor} for the number.");
}

std::string read_image_repository(const Field& field, DiagnosticCollector& collector) {
  std::string_view text = field.text;
  if (text.ends_with('/')) text.remove_suffix(1);
  if (text.empty() || text == kubeadm_image_repository) return "";
  const auto registry = text.substr(0, text.find('/'));
  const auto path = text.substr(registry.size());
  if (!parse_host_and_port(registry) || !is_made_of(path, "-._/") || path != lower_case(path) ||
      path.find("//") != std::string_view::npos) {
    collector.error(
        field.position, field.path + " is not a registry with an optional path",
        "Write it in lower case, with no scheme, login or tag, as in registry.example.com:5000/kubernetes.");
  }
  return std::string(text);
}

std::pair<std::string, std::vector<std::string>> read_api_names(const Field& spec, const std::string& cluster,
                                                                DiagnosticCollector& collector) {
  return {read_api_endpoint(spec["apiEndpoint"], cluster, collector),
          read_cert_sans(spec["certSANs"], cluster, collector)};
}

}  // namespace repool::manifest
