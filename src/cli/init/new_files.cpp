#include "cli/init/new_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::starter {
namespace {

namespace fs = std::filesystem;

class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

 private:
  sigset_t before_{};
};

// Removes what it has made, unless it is told to keep it.
class NewFiles {
 public:
  NewFiles() = default;
  ~NewFiles() {
    for (; !made_.empty(); made_.pop_back()) std::remove(made_.back().c_str());
  }
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;

  void add(const fs::path& file, std::string_view content) {
    make_folders(file.parent_path());
    const Descriptor out(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!out) throw_system_error("create " + file.string());
    made_.push_back(file);
    while (!content.empty()) {
      const auto written = write(out.get(), content.data(), content.size());
      if (written < 0) throw_system_error("write " + file.string());
      content.remove_prefix(static_cast<std::size_t>(written));
    }
    if (fsync(out.get()) != 0) throw_system_error("write " + file.string());
  }

  void keep() { made_.clear(); }

 private:
  void make_folders(const fs::path& folder) {
    fs::path path;
    for (const auto& name : folder) {
      path /= name;
      if (std::error_code unknown; fs::is_directory(path, unknown)) continue;
      if (mkdir(path.c_str(), 0777) != 0) throw_system_error("make the folder " + path.string());
      made_.push_back(path);
    }
  }

  std::vector<fs::path> made_;
};

// Names them all at once. A link counts, wherever it leads.
void refuse_existing(const fs::path& folder, const std::vector<SourceFile>& files) {
  std::vector<std::string> existing;
  for (const auto& file : files) {
    if (std::error_code unknown; fs::exists(fs::symlink_status(folder / file.path, unknown)))
      existing.push_back(file.path);
  }
  if (!existing.empty()) throw Error(fmt::format("{} has {} already", folder.string(), join(existing, ", ")));
}

}  // namespace

void write_new_files(const fs::path& folder, const std::vector<SourceFile>& files) {
  try {
    refuse_existing(folder, files);
    const HeldSignals held;
    NewFiles created;
    for (const auto& file : files) created.add(folder / file.path, file.content);
    created.keep();
  } catch (const Error& error) {
    throw Error(fmt::format("{}; nothing was written", error.what()));
  }
}

}  // namespace repool::starter
