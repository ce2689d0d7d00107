// A file of manifests, from a folder or from a commit.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace repool {

inline constexpr std::size_t largest_source_file = std::size_t{16} * 1024 * 1024;
// A larger file is not parsed, but up to this size it is searched for the names of our kinds.
inline constexpr std::size_t largest_searched_file = std::size_t{256} * 1024 * 1024;

// Of a folder that is read whole.
inline constexpr std::size_t most_folder_entries = 10'000;
inline constexpr std::size_t most_folder_bytes = std::size_t{64} * 1024 * 1024;

struct SourceFile {
  std::string path;  // As diagnostics name it.
  std::string content;
  std::string problem;  // Why it has no content, such as its size.
  // Nothing that could be read of it suggests a document of ours. Any other problem is reported, since
  // leaving the file out could read as "delete".
  bool seems_foreign = false;
  // Only where a policy names a folder, which then has a `problem` too: all the files in and below it, sorted
  // by their paths from there.
  std::vector<SourceFile> folder_files;
};

// Whether the text names one of our kinds or API versions. Labels such as claudie.io/nodepool do not count.
bool mentions_our_kinds(std::string text);

// The files of a folder that are read: YAML and JSON. Hidden files and folders are passed over.
bool is_source_file_name(std::string_view name);
inline bool is_hidden_name(std::string_view name) { return name.starts_with('.'); }

}  // namespace repool
