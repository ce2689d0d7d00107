#include "providers/opentofu/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "model/text.hpp"
#include "providers/opentofu/backend.hpp"
#include "support/log.hpp"

namespace repool::opentofu {
namespace {

constexpr std::string_view inherited_names =
    "PATH HOME USER TMPDIR TZ SSH_AUTH_SOCK SSL_CERT_FILE SSL_CERT_DIR HTTP_PROXY HTTPS_PROXY NO_PROXY "
    "http_proxy https_proxy no_proxy XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME TF_CLI_CONFIG_FILE "
    "TF_ENCRYPTION TF_PLUGIN_CACHE_DIR TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE";

bool names_a_secret(std::string_view name) {
  if (name.ends_with("_FILE") || name.ends_with("_PATH")) return false;
  const auto words = split("SECRET TOKEN PASSWORD ACCESS_KEY KEY_DATA CREDENTIALS CONN_STR ENCRYPTION", ' ');
  return std::ranges::any_of(words, [&](const auto& word) { return name.find(word) != std::string::npos; });
}

std::string hcl_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    const bool special = code < 0x20 || std::string_view("\"\\$%").find(letter) != std::string_view::npos;
    result += special ? fmt::format("\\u{:04x}", code) : std::string(1, letter);
  }
  return result + '"';
}

}  // namespace

decltype(Command::environment) tofu_environment(std::string_view backend_type) {
  const auto names = split(inherited_names, ' ');
  auto prefixes = backend_variables(backend_type);
  prefixes.emplace_back("TF_TOKEN_");
  decltype(Command::environment) changes{
      {"TF_IN_AUTOMATION", "1"}, {"TF_INPUT", "0"}, {"GIT_TERMINAL_PROMPT", "0"}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto name = variable.substr(0, variable.find('='));
    if (std::ranges::count(names, name) == 0 &&
        std::ranges::none_of(prefixes, [&](const auto& prefix) { return name.starts_with(prefix); })) {
      changes.emplace(name, std::nullopt);
    } else if (names_a_secret(name)) {
      log::add_secret(variable.substr(variable.find('=') + 1));
    }
  }
  return changes;
}

std::string hcl_map(const StringMap& values) {
  std::vector<std::string> entries;
  for (const auto& [key, value] : values) entries.push_back(hcl_string(key) + '=' + hcl_string(value));
  return '{' + join(entries, ",") + '}';
}

}  // namespace repool::opentofu
