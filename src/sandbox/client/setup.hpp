// Installs the programs of a control plane, with no source tree at hand.
#pragma once

namespace repool::sandbox {

// This process becomes scripts/setup-kubernetes, which is compiled in, so that its progress, its exit code
// and Ctrl-C are the user's own. Throws if that cannot be started.
[[noreturn]] void run_setup();

}  // namespace repool::sandbox
