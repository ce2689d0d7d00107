// Opens a provider by its type. model/provider_types.cpp says what each type can do.
#pragma once

#include <memory>

#include "providers/opentofu/opentofu.hpp"
#include "providers/provider.hpp"

namespace repool::providers {

// A native provider uses only the cluster, the credentials and the stop token.
std::unique_ptr<Provider> open_provider(opentofu::Options options);

}  // namespace repool::providers
