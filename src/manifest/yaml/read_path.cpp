#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "manifest/yaml/files.hpp"
#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::manifest {
namespace {

namespace fs = std::filesystem;

SourceFile read_source_file(const fs::path& path) {
  SourceFile file{.path = path.string()};
  std::error_code no_size;
  try {
    if (const auto size = fs::file_size(path, no_size); !no_size && size > largest_source_file) {
      file.problem = fmt::format("it is larger than the limit of {} MiB", largest_source_file >> 20U);
      file.seems_foreign =
          size > largest_searched_file || !mentions_our_kinds(read_file(path, largest_searched_file));
      return file;
    }
    file.content = read_file(path, largest_source_file);
  } catch (const Error& error) {
    const std::string message = error.what();
    file.problem = message.substr(message.rfind(": ") + 2);  // The diagnostic names the file itself.
  }
  return file;
}

// Links are followed, since passing one over could read as "delete". What several lead to is read once.
class FolderReader {
 public:
  std::vector<SourceFile> read(const fs::path& folder) {
    visit(folder);
    std::ranges::sort(files_, {}, &SourceFile::path);
    return std::move(files_);
  }

 private:
  void visit(const fs::path& path) {
    std::error_code failure;
    const auto status = fs::status(path, failure);
    const bool is_folder = fs::is_directory(status);
    // Without permission to look, even a name that is no source file's may be a folder of them.
    if (!is_folder && !is_source_file_name(path.filename().string()) &&
        failure != std::errc::permission_denied) {
      return;
    }
    if (!failure && !seen_.insert(fs::canonical(path, failure)).second && !failure) return;
    if (failure) {
      files_.push_back({.path = path.string(),
                        .problem = failure.message(),
                        .seems_foreign = failure != std::errc::permission_denied});
    } else if (is_folder) {
      visit_entries(path);
    } else if (fs::is_regular_file(status)) {
      files_.push_back(read_source_file(path));
    } else {
      files_.push_back({.path = path.string(), .problem = "it is not a regular file", .seems_foreign = true});
    }
  }

  void visit_entries(const fs::path& folder) {
    std::error_code failure;
    std::set<fs::path> entries;
    for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::directory_iterator();
         entry.increment(failure)) {
      if (!is_hidden_name(entry->path().filename().string())) entries.insert(entry->path());
    }
    if (failure) files_.push_back({.path = folder.string(), .problem = failure.message()});
    for (const auto& entry : entries) visit(entry);
  }

  std::vector<SourceFile> files_;
  std::set<fs::path> seen_;
};

}  // namespace

std::vector<SourceFile> read_path(const std::filesystem::path& path) {
  std::error_code failure;
  const auto status = fs::status(path, failure);
  if (failure) throw Error(fmt::format("cannot read {}: {}", path.string(), failure.message()));
  if (fs::is_directory(status)) return FolderReader().read(path);
  return {read_source_file(path)};
}

}  // namespace repool::manifest
