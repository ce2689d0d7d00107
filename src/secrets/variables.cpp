#include "secrets/variables.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::secrets {
namespace {

constexpr std::string_view variable_prefix = "REPOOL_SECRET_";

}  // namespace

std::string variable_name(std::string_view name, std::string_view key) {
  auto variable = fmt::format("{}{}_{}", variable_prefix, name, key);
  std::ranges::transform(variable, variable.begin(), [](unsigned char letter) {
    return static_cast<char>(std::isalnum(letter) != 0 ? std::toupper(letter) : '_');
  });
  return variable;
}

Variables take_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (text.starts_with(variable_prefix) && equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  for (const auto& [name, value] : variables) {
    unsetenv(name.c_str());
    log::add_secret(trim(value));
  }
  return variables;
}

}  // namespace repool::secrets
