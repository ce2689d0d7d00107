// Reads source files from a disk.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "model/source_file.hpp"

namespace repool::manifest {

// The file that `name` leads to from the folder that the source file `from` really is in. One that is missing
// or out of bounds comes back with its `problem`.
using NamedFileReader = std::function<SourceFile(const std::string& from, const std::string& name)>;

// A file or a pipe, whatever its name, or the source files below a folder, sorted. Throws if there is no
// such path. A file that cannot be read comes back with its `problem`.
std::vector<SourceFile> read_path(const std::filesystem::path& path);
// For the files that `read_path` gave for these paths. It stays within the Git work tree that the naming file
// is in; if there is none, within the folder that was given, or else that file's own.
NamedFileReader named_files_on_disk(std::vector<std::filesystem::path> paths);

}  // namespace repool::manifest
