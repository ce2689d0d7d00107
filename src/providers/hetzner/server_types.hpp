// Whether Hetzner can make a pool's machines, and for how much.
#pragma once

#include "model/cloud.hpp"
#include "providers/hetzner/catalogue.hpp"

namespace repool::hetzner {

InstanceTypeInfo make_offer(CatalogueCache& cache, const MachineSpec& spec, Time now);

}  // namespace repool::hetzner
