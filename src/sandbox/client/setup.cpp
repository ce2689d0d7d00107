#include "sandbox/client/setup.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "embedded/kubernetes_pin.hpp"
#include "embedded/setup_common.hpp"
#include "embedded/setup_kubernetes.hpp"
#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

void run_setup() {
  const auto folder = std::filesystem::absolute(cache_directory()) / "setup";
  if (std::error_code failure; !std::filesystem::create_directories(folder, failure) && failure) {
    throw Error(fmt::format("cannot make the folder {}: {}; set XDG_CACHE_HOME to a folder of yours",
                            folder.string(), failure.message()));
  }
  const auto script = folder / "setup-kubernetes";
  write_file(folder / "kubernetes-pin", embedded::kubernetes_pin);
  write_file(folder / "setup-common", embedded::setup_common);
  write_file(script, embedded::setup_kubernetes);
  execlp("bash", "bash", script.c_str(), "--report", nullptr);
  throw_system_error("run bash");
}

}  // namespace repool::sandbox
