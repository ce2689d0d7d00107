// Valid inputs for each reader, from the project's examples where it has some.
#pragma once

#include "tests/faults/fuzz/readers.hpp"

namespace repool::fuzz {

// Separates a policy from the file of known risks that it names.
inline constexpr std::string_view named_file_mark = "\n#named file\n";

Seeds manifest_seeds();
Seeds policy_seeds();
Seeds kubeconfig_seeds();
Seeds status_seeds();
Seeds object_seeds();
Seeds watch_seeds();
Seeds quantity_seeds();

}  // namespace repool::fuzz
