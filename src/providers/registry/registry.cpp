#include "providers/registry/registry.hpp"

#include <map>

#include "providers/hetzner/hetzner.hpp"
#include "support/system.hpp"

namespace repool::providers {
namespace {

std::unique_ptr<Provider> open_hetzner(const opentofu::Options& options) {
  return hetzner::open_provider({options.cluster, options.credentials.at("credentials"),
                                 environment("HCLOUD_ENDPOINT").value_or(""), options.stop});
}

}  // namespace

std::unique_ptr<Provider> open_provider(opentofu::Options options) {
  if (!is_native(options.provider)) return opentofu::open_provider(std::move(options));
  static const std::map<std::string_view, decltype(&open_hetzner)> native{{"hetzner", open_hetzner}};
  return native.at(options.provider.type)(options);
}

}  // namespace repool::providers
