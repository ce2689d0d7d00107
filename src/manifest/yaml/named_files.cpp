#include <fmt/format.h>

#include <algorithm>

#include "manifest/yaml/files.hpp"

namespace repool::manifest {
namespace {

namespace fs = std::filesystem;

// Both are canonical.
bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

struct Bounds {
  fs::path folder;
  std::string name;
};

Bounds bounds_around(const fs::path& folder, const std::vector<fs::path>& given) {
  std::error_code failure;
  for (auto above = folder;; above = above.parent_path()) {
    if (fs::exists(above / ".git", failure)) return {above, "the repository"};
    if (!above.has_relative_path()) break;
  }
  auto widest = folder;
  for (const auto& path : given) {
    if (const auto real = fs::canonical(path, failure); !failure && is_within(widest, real)) widest = real;
  }
  return {widest, fmt::format("{}, which is in no Git repository", widest.string())};
}

// As a commit would give it, so that a plan of files agrees with a plan of their commit.
SourceFile read_named_folder(const fs::path& path) {
  SourceFile folder{.problem = "it is a folder"};
  std::size_t entries = 0;
  std::size_t bytes = 0;
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(path, failure); !failure && entry != end(entry);
       entry.increment(failure)) {
    if (++entries > most_folder_entries) return {.problem = "it holds more than 10,000 files and folders"};
    const auto status = entry->symlink_status(failure);
    if (entry->path().filename() == ".git") {
      entry.disable_recursion_pending();
    } else if (!fs::is_directory(status)) {
      auto file = fs::is_regular_file(status)
                      ? read_path(entry->path()).front()
                      : SourceFile{.problem = "it is a symbolic link; commit the file itself"};
      file.path = entry->path().lexically_relative(path).string();
      bytes += file.content.size();
      if (bytes > most_folder_bytes) return {.problem = "it holds more than 64 MiB"};
      folder.folder_files.push_back(std::move(file));
    }
  }
  if (failure) return {.problem = failure.message()};
  if (folder.folder_files.empty()) return {.problem = "it is an empty folder"};
  std::ranges::sort(folder.folder_files, {}, &SourceFile::path);
  return folder;
}

SourceFile read_named_file(const fs::path& from, const std::string& name,
                           const std::vector<fs::path>& given) {
  std::error_code failure;
  const auto folder = fs::canonical(from, failure).parent_path();
  if (failure || !fs::is_regular_file(from, failure)) return {.problem = "the policy came from no folder"};
  const auto bounds = bounds_around(folder, given);
  if (!is_within((folder / name).lexically_normal(), bounds.folder))
    return {.problem = "it leads out of " + bounds.name};
  const auto real = fs::canonical(folder / name, failure);
  if (failure) return {.problem = failure.message()};
  if (!is_within(real, bounds.folder)) return {.problem = "a symbolic link leads out of " + bounds.name};
  if (is_within(real, bounds.folder / ".git")) return {.problem = "it is one of Git's own files"};
  if (fs::is_directory(real, failure)) return read_named_folder(real);
  if (!fs::is_regular_file(real, failure)) return {.problem = "it is not a regular file"};

  auto file = read_path(real).front();
  const auto as_given = (from.parent_path() / name).lexically_normal();
  if (fs::equivalent(as_given, real, failure)) file.path = as_given.string();
  return file;
}

}  // namespace

NamedFileReader named_files_on_disk(std::vector<fs::path> paths) {
  return [given = std::move(paths)](const std::string& from, const std::string& name) {
    return read_named_file(from, name, given);
  };
}

}  // namespace repool::manifest
