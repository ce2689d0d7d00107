#include "manifest/validation/credentials.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "manifest/validation/yaml_to_json.hpp"
#include "model/text.hpp"
#include "model/url.hpp"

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

bool is_written_out(std::string_view value) {
  return !value.empty() && value.find_first_of("$`{<%") == std::string_view::npos && !value.starts_with('-');
}

// The text that follows, past any quotes and spaces, up to the end of a word.
std::string_view value_at(std::string_view text, std::size_t at) {
  at = std::min(text.find_first_not_of("\"'\\ ", at), text.size());
  return text.substr(at, std::min(text.find_first_of("\"'\\ \t\n&;,|)}", at), text.size()) - at);
}

// Whether `name` is a credential's, and `rest`, which follows it, gives it a value.
bool assigns_credential(std::string_view name, std::string_view rest) {
  if (!names_credential(bare_name(name)) || name.starts_with("--no-")) return false;
  std::string_view value;
  if (rest.starts_with('=') && !rest.starts_with("= ") && !rest.starts_with("==")) {
    value = value_at(rest, 1);
  } else if (rest.starts_with("\":") || (rest.starts_with(' ') && name.starts_with("--"))) {
    value = value_at(rest, rest.starts_with(' ') ? 1 : 2);
  } else if (rest.starts_with(':') && lower_case(name) == "authorization") {
    const auto scheme = value_at(rest, 1);
    if (is_written_out(scheme)) value = value_at(rest, rest.find(scheme) + scheme.size());
  }
  // A path is that of a file which holds it.
  return is_written_out(value) && !value.starts_with('/') && value != "null" && is_credential(name, value);
}

}  // namespace

bool spells_out_credential(std::string_view text) {
  constexpr std::string_view name_signs = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  constexpr std::size_t reach = 1024;
  if (text.find("PRIVATE KEY-----") != std::string_view::npos) return true;
  for (auto at = text.find_first_of(name_signs); at != std::string_view::npos;) {
    const auto end = std::min(text.find_first_not_of(name_signs, at), text.size());
    const auto rest = text.substr(end, reach);
    if (assigns_credential(text.substr(at, end - at), rest)) return true;
    if (rest.starts_with("://")) {
      const auto address = rest.substr(3, rest.find_first_of(" \n\"'") - 3);
      const auto login = address.substr(0, address.find('@'));
      if (has_password(address) && is_written_out(login.substr(login.find(':') + 1))) return true;
    }
    at = text.find_first_of(name_signs, end);
  }
  return false;
}

bool is_credential(std::string_view name, std::string_view value) {
  if (trim(value).empty() || parse_flag(value)) return false;
  const auto bare = bare_name(name);
  if (names_credential(bare) && !names_file(bare, value)) return true;
  if (value.find("PRIVATE KEY-----") != std::string_view::npos) return true;
  // As in PostgreSQL's "host=db password=x".
  if (bare == "connstr" && bare_name(value).find("password=") != std::string::npos) return true;
  const UrlParts parts(value);
  if (!parts.scheme) return false;
  const auto url = parts.rest.substr(0, parts.rest.find_first_of(" \n"));
  return has_password(url) || has_secret_parameter(url);
}

bool has_login(std::string_view url) {
  if (const auto getter = url.find("::"); getter < url.find_first_of("/@")) url.remove_prefix(getter + 2);
  const UrlParts parts(url);
  // Forges take a token in place of the user's name.
  const bool web = parts.scheme && lower_case(*parts.scheme).starts_with("http");
  return (web && parts.login) || has_password(parts.rest) || has_secret_parameter(parts.rest);
}

}  // namespace repool::manifest
