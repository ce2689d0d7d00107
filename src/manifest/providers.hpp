// The providers that an InputManifest defines.
#pragma once

#include "manifest/names.hpp"
#include "manifest/provider_types.hpp"
#include "manifest/templates.hpp"
#include "model/host.hpp"

namespace repool::manifest {

struct Provider {
  const ProviderType* type = nullptr;  // Null if it is faulty.
  Templates templates;
  SecretRef secret;
};

using Providers = Catalog<Provider>;

}  // namespace repool::manifest
