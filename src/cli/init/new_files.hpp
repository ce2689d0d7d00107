// Writing several files, all or none.
#pragma once

#include <filesystem>
#include <vector>

#include "model/source_file.hpp"

namespace repool::starter {

// Makes `folder` and what else is missing. It overwrites nothing: if a file is there already, or anything
// fails, it removes what it has made and throws. Signals wait until it is done.
void write_new_files(const std::filesystem::path& folder, const std::vector<SourceFile>& files);

}  // namespace repool::starter
