// The first files of a repository, as `repool init` writes them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/source_file.hpp"

namespace repool::starter {

inline constexpr const char* machine_kinds = "hetzner|static";
inline constexpr const char* ci_kinds = "github|gitlab|none";

struct Choice {
  std::string cluster = "prod";
  std::string machines = "hetzner";
  std::string ci = "github";
};

// With paths from the repository's root. Throws if the cluster cannot have that name.
std::vector<SourceFile> starter_files(const Choice& choice);

// What was written to `folder`, and the commands that go on from there.
std::string next_steps(const Choice& choice, const std::filesystem::path& folder,
                       const std::vector<SourceFile>& files, const std::string& program);

}  // namespace repool::starter
