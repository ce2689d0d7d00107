#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "manifest/sections.hpp"
#include "manifest/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

constexpr std::size_t claudie_provider_name = 15;

constexpr std::array<ProviderType, 13> provider_types{{
    {.name = "aws", .secret_keys = "accesskey secretkey", .dns = true, .spot = true},
    {.name = "azure",
     .secret_keys = "clientid clientsecret subscriptionid tenantid",
     .dns = true,
     .spot = true},
    {.name = "cloudflare", .secret_keys = "apitoken accountid", .machines = false, .dns = true},
    {.name = "cloudrift", .secret_keys = "token"},
    {.name = "exoscale", .secret_keys = "apikey apisecret", .dns = true},
    {.name = "gcp", .secret_keys = "credentials gcpproject", .dns = true, .spot = true},
    {.name = "genesiscloud",
     .secret_keys = "apitoken",
     .retired = "Nothing replaced it. Move its pools to another provider."},
    {.name = "hetzner", .secret_keys = "credentials", .dns = true},
    {.name = "hetznerdns",
     .secret_keys = "apitoken",
     .machines = false,
     .dns = true,
     .retired = "It was replaced by hetzner, which also does DNS."},
    {.name = "oci",
     .secret_keys = "privatekey keyfingerprint tenancyocid userocid compartmentocid",
     .dns = true,
     .spot = true},
    {.name = "openstack",
     .secret_keys = "authurl domainid projectid applicationcredentialid applicationcredentialsecret"},
    {.name = "ovh", .secret_keys = "clientid clientsecret servicename", .dns = true},
    {.name = "verda", .secret_keys = "clientid clientsecret", .spot = true},
}};

}  // namespace

void read_providers(const Field& providers, Scope& scope) {
  const auto& name_space = scope.document["metadata"]["namespace"].text;
  for (const auto& field : scope.providers.items_of(providers)) {
    Provider provider{.template_revision =
                          scope.shared.templates.revision_of(field, name_space, scope.findings)};
    const auto& type_name = field["providerType"];
    const auto* type = std::ranges::find(provider_types, type_name.text, &ProviderType::name);
    if (type != provider_types.end()) {
      provider.type = type;
      check_secret_keys(field["secretRef"], type->secret_keys, scope);
      if (!type->retired.empty()) {
        scope.findings.warn(type_name.position, fmt::format("provider type {} is retired", type->name),
                            std::string(type->retired));
      }
    }
    warn_if_long_for_claudie(field["name"], claudie_provider_name, scope.findings);
    scope.providers.add(field["name"], std::move(provider), scope.findings);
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
  scope.findings.warn(name.position,
                      fmt::format("Secret {} lacks {}", in_quotes(name.text), join(missing, ", ")),
                      fmt::format("It needs these keys: {}.", join(split(keys, ' '), ", ")));
}

}  // namespace repool::manifest
