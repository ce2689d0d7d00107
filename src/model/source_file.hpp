// A file of manifests, from a folder or from a commit.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace repool {

inline constexpr std::size_t largest_source_file = std::size_t{16} * 1024 * 1024;

struct SourceFile {
  std::string path;  // As diagnostics name it.
  std::string content;
  // Why it has no content, such as its size. It is reported, since leaving it out could read as "delete".
  std::string problem;
};

// The files of a folder that are read: YAML and JSON. Hidden files and folders are passed over.
bool is_source_file_name(std::string_view name);
inline bool is_hidden_name(std::string_view name) { return name.starts_with('.'); }

}  // namespace repool
