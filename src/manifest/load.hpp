// Reads InputManifests and RolloutPolicies: YAML or JSON -> schema -> rules -> Desired.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "manifest/diagnostic.hpp"
#include "model/desired.hpp"
#include "model/source_file.hpp"

namespace repool::manifest {

struct Loaded {
  std::optional<Desired> desired;  // Only if there is no error.
  std::vector<Diagnostic>
      diagnostics;               // By file and position. If there are very many, the last counts the rest.
  bool has_manifest = false;     // Valid or not; or a file that may hold one could not be read.
  bool only_companions = false;  // It has policies or template references, but no manifest for them.
  std::set<std::string>
      secret_names;  // Of the Secret documents among the files, whose values are never read.
};

// Bad input gives diagnostics, never an exception. `where` names the input as a whole, as in "no
// InputManifest found".
Loaded load(const std::vector<SourceFile>& files, const std::string& where);

// A file or a pipe, whatever its name, or the source files below a folder, sorted. Throws if there is no
// such path. A file that cannot be read comes back with its `problem`.
std::vector<SourceFile> read_path(const std::filesystem::path& path);

}  // namespace repool::manifest
