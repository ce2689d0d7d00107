#include <fmt/format.h>

#include <algorithm>

#include "manifest/input/sections.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

constexpr std::size_t claudie_provider_name = 15;

}  // namespace

void read_providers(const Field& providers, Scope& scope) {
  const auto& name_space = scope.document["metadata"]["namespace"].text;
  for (const auto& field : scope.providers.items_of(providers)) {
    Provider provider{.templates = scope.shared.templates.of(field, name_space, scope.collector),
                      .secret = {field["secretRef"]["name"].text, field["secretRef"]["namespace"].text}};
    const auto& type_name = field["providerType"];
    if (const auto* type = find_provider_type(type_name.text)) {
      provider.type = type;
      check_secret_keys(field["secretRef"], type->secret_keys, scope);
      if (!type->retired.empty()) {
        scope.collector.warn(type_name.position, fmt::format("provider type {} is retired", type->name),
                             std::string(type->retired));
      }
    }
    warn_if_long_for_claudie(field["name"], claudie_provider_name, scope.collector);
    scope.providers.add(field["name"], std::move(provider), scope.collector);
  }
}

void check_secret_keys(const Field& secret_ref, std::string_view keys, Scope& scope) {
  const auto& name = secret_ref["name"];
  const auto& name_space = secret_ref["namespace"].text;
  if (!name) return;
  const auto secret = std::ranges::find_if(scope.shared.secrets, [&](const SecretOutline& each) {
    return each.name == name.text && (each.name_space == name_space || each.name_space.empty());
  });
  if (secret == scope.shared.secrets.end()) return;
  auto missing = split(keys, ' ');
  std::erase_if(missing, [&](const std::string& key) { return secret->keys.contains(key); });
  if (missing.empty()) return;
  scope.collector.warn(name.position,
                       fmt::format("Secret {} lacks {}", in_quotes(name.text), join(missing, ", ")),
                       fmt::format("It needs these keys: {}.", join(split(keys, ' '), ", ")));
}

}  // namespace repool::manifest
