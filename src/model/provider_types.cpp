#include "model/provider_types.hpp"

#include <algorithm>
#include <array>

namespace repool {
namespace {

constexpr std::array<ProviderType, 13> provider_types{{
    {.name = "aws",
     .secret_keys = "accesskey secretkey",
     .driver = Driver::ShippedModule,
     .dns = true,
     .spot = true},
    {.name = "azure",
     .secret_keys = "clientid clientsecret subscriptionid tenantid",
     .dns = true,
     .spot = true},
    {.name = "cloudflare", .secret_keys = "apitoken accountid", .machines = false, .dns = true},
    {.name = "cloudrift", .secret_keys = "token", .optional_keys = "teamid"},
    {.name = "exoscale", .secret_keys = "apikey apisecret", .dns = true},
    {.name = "gcp",
     .secret_keys = "credentials gcpproject",
     .long_key = "credentials",
     .dns = true,
     .spot = true},
    {.name = "genesiscloud",
     .secret_keys = "apitoken",
     .retired = "Nothing replaced it. Move its pools to another provider."},
    {.name = "hetzner", .secret_keys = "credentials", .driver = Driver::Native, .dns = true},
    {.name = "hetznerdns",
     .secret_keys = "apitoken",
     .machines = false,
     .dns = true,
     .retired = "It was replaced by hetzner, which also does DNS."},
    {.name = "oci",
     .secret_keys = "privatekey keyfingerprint tenancyocid userocid compartmentocid",
     .long_key = "privatekey",
     .dns = true,
     .spot = true},
    {.name = "openstack",
     .secret_keys = "authurl domainid projectid applicationcredentialid applicationcredentialsecret"},
    {.name = "ovh",
     .secret_keys = "clientid clientsecret servicename",
     .optional_keys = "endpoint",
     .dns = true},
    {.name = "verda", .secret_keys = "clientid clientsecret", .optional_keys = "baseurl", .spot = true},
}};

}  // namespace

const ProviderType* find_provider_type(std::string_view name) {
  const auto* type = std::ranges::find(provider_types, name, &ProviderType::name);
  return type == provider_types.end() ? nullptr : type;
}

Driver driver_of(std::string_view type) {
  const auto* known = find_provider_type(type);
  return known == nullptr ? Driver::Module : known->driver;
}

std::string provider_id(std::string_view type, const std::string& zone, const std::string& server_id) {
  if (type == "hetzner") return "hcloud://" + server_id;
  // A module of one's own may give its machines other IDs.
  if (type == "aws" && server_id.starts_with("i-")) return "aws:///" + zone + "/" + server_id;
  return "";
}

}  // namespace repool
