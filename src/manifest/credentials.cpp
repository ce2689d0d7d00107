#include "manifest/credentials.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "manifest/conversion.hpp"
#include "manifest/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

// In lower case and without signs, so that secret_key, secretKey and SECRET-KEY are one.
std::string bare_name(std::string_view name) {
  auto bare = lower_case(name);
  std::erase_if(bare, [](char sign) { return sign == '_' || sign == '-' || sign == ' '; });
  return bare;
}

bool names_credential(const std::string& bare) {
  constexpr std::array endings{
      "password",  "passwd",     "passphrase",       "token",       "secretkey",   "accesskey",
      "apikey",    "privatekey", "privatekeypem",    "clientkey",   "customerkey", "clientsecret",
      "apisecret", "keysecret",  "credentialsecret", "credentials", "httpauth",    "authorization"};
  return bare == "secret" || bare == "encryptionkey" ||
         std::ranges::any_of(endings, [&](const char* ending) { return bare.ends_with(ending); });
}

// Some settings, such as the gcs backend's credentials, take a file as well as its content.
bool names_file(const std::string& bare, std::string_view value) {
  return (bare.ends_with("credentials") || bare.ends_with("privatekey")) &&
         (value.starts_with('/') || value.starts_with("~/") || value.ends_with(".json"));
}

bool has_secret_parameter(std::string_view url) {
  const auto query = url.find('?');
  return query != std::string_view::npos &&
         std::ranges::any_of(split(url.substr(query + 1), '&'), [](const std::string& parameter) {
           const auto bare = bare_name(parameter.substr(0, parameter.find('=')));
           return names_credential(bare) || bare == "sshkey" || bare == "sig" || bare.ends_with("signature");
         });
}

// USER:PASSWORD@HOST. The password may have a slash that should have been encoded.
bool has_password(std::string_view address) {
  const auto colon = address.find(':');
  const auto slash = address.find('/');
  const auto at = address.find('@');
  if (at == std::string_view::npos || colon > at || slash < colon) return false;
  return at < slash ||
         !(address.starts_with('[') || parse_count(address.substr(colon + 1, slash - colon - 1)));
}

}  // namespace

bool is_credential(std::string_view name, std::string_view value) {
  if (trim(value).empty() || parse_flag(value)) return false;
  const auto bare = bare_name(name);
  if (names_credential(bare) && !names_file(bare, value)) return true;
  if (value.find("PRIVATE KEY-----") != std::string_view::npos) return true;
  // As in PostgreSQL's "host=db password=x".
  if (bare == "connstr" && bare_name(value).find("password=") != std::string::npos) return true;
  const auto scheme = value.find("://");
  if (scheme == std::string_view::npos) return false;
  const auto url = value.substr(scheme + 3, value.find_first_of(" \n", scheme) - scheme - 3);
  return has_password(url) || has_secret_parameter(url);
}

bool has_login(std::string_view url) {
  if (const auto getter = url.find("::"); getter < url.find_first_of("/@")) url.remove_prefix(getter + 2);
  const auto scheme = url.find("://");
  const auto address = scheme == std::string_view::npos ? url : url.substr(scheme + 3);
  // Forges take a token in place of the user's name.
  const bool web = scheme != std::string_view::npos && lower_case(url).starts_with("http");
  return (web && address.find('@') < address.find('/')) || has_password(address) ||
         has_secret_parameter(address);
}

}  // namespace repool::manifest
