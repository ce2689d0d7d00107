#include "sandbox/control_plane/binaries.hpp"

#include <fmt/format.h>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"

namespace repool::sandbox {
namespace {

struct BinarySearch {
  Binaries found;
  std::vector<std::string> missing;
};

// No folder means PATH.
BinarySearch search_binaries(const std::filesystem::path& folder) {
  BinarySearch search;
  const auto locate = [&](const char* name) {
    if (const auto file = find_program(folder / name)) return std::filesystem::absolute(*file);
    search.missing.emplace_back(name);
    return std::filesystem::path();
  };
  search.found = {locate("etcd"), locate("kube-apiserver"), locate("kube-controller-manager"),
                  locate("kube-scheduler")};
  return search;
}

}  // namespace

Binaries find_binaries() {
  if (const auto folder = environment("REPOOL_KUBE_BIN")) {
    const auto chosen = search_binaries(*folder);
    if (chosen.missing.empty()) return chosen.found;
    throw Error(fmt::format("REPOOL_KUBE_BIN names {}, which lacks {}; put them there, or unset it", *folder,
                            join(chosen.missing, ", ")));
  }
  const auto on_path = search_binaries({});
  if (on_path.missing.empty()) return on_path.found;
  const auto cache = cache_directory() / REPOOL_KUBERNETES_FOLDER / "bin";
  const auto cached = search_binaries(cache);
  if (cached.missing.empty()) return cached.found;
  throw Error(
      fmt::format("the sandbox needs {}, found neither on PATH nor in {}; run `repool sandbox setup` to "
                  "install Kubernetes {}, or set REPOOL_KUBE_BIN to a folder that has them",
                  join(on_path.missing, ", "), cache.string(), REPOOL_KUBERNETES_VERSION));
}

}  // namespace repool::sandbox
