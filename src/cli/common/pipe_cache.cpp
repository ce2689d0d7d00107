#include "cli/common/pipe_cache.hpp"

#include <filesystem>
#include <utility>

namespace repool::cli {

PipeCache::PipeCache(Options options) : options_(std::move(options)) {
  keep(options_.source.token_file);
  if (options_.reconcile.commit_status) keep(options_.forge_token_file);
  if (options_.reconcile.allowed_signers) keep(*options_.reconcile.allowed_signers);
  if (!options_.source.sandbox.empty()) return;
  keep(options_.hosts.secrets.folder);
  keep(options_.hosts.secrets.age_identity);
  keep(options_.hosts.ssh_key);
}

void PipeCache::keep(std::filesystem::path& path) {
  if (std::error_code absent; std::filesystem::is_other(path, absent))
    path = files_.emplace_back(read_file(path)).path();
}

}  // namespace repool::cli
