// The source files of a commit.
#pragma once

#include <string>
#include <vector>

#include "model/source_file.hpp"

namespace repool::git {

class Store;

// As Repository::read_files; `path` is normalised. Symbolic links are followed within the commit, and a file
// that several paths lead to is read once.
std::vector<SourceFile> read_source_files(const Store& store, const std::string& commit,
                                          const std::string& path);

}  // namespace repool::git
