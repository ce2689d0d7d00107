// Keys and tokens are read anew for each reading of the source, but a pipe can be read only once.
#pragma once

#include <list>

#include "cli/common/options.hpp"
#include "support/memory_file.hpp"

namespace repool::cli {

class PipeCache {
 public:
  // Reads each pipe that the options name to its end.
  explicit PipeCache(Options options);

  // With a file in memory in the place of each.
  const Options& options() const { return options_; }

 private:
  void keep(std::filesystem::path& path);

  Options options_;
  std::list<MemoryFile> files_;
};

}  // namespace repool::cli
