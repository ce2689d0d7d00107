// The rules of a RolloutPolicy's patches.
#pragma once

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/settings.hpp"

namespace repool::manifest {

// As Settings::patches. No schema says what is in them, so they are read from `source`, the same map as it
// was written, and each scalar has the type that kubeadm would give it. An empty one is left out.
StringMap read_patches(const Field& field, const YamlNode& source, const PodNetwork& network,
                       DiagnosticCollector& collector);

// Sets `etcd_tag` and `has_own_encryption` by the patches.
void note_patched_parts(Settings& settings);

}  // namespace repool::manifest
