// The providers that an InputManifest defines.
#pragma once

#include "manifest/input/templates.hpp"
#include "manifest/validation/names.hpp"
#include "model/host.hpp"
#include "model/provider_types.hpp"

namespace repool::manifest {

struct Provider {
  const ProviderType* type = nullptr;  // Null if it is faulty.
  Templates templates;
  SecretRef secret;
};

using Providers = Catalog<Provider>;

}  // namespace repool::manifest
