#include "support/work_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool {
namespace {

namespace fs = std::filesystem;

// Empty if another run holds it.
Descriptor locked_folder(const fs::path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock && flock(lock.get(), LOCK_EX | LOCK_NB) != 0) lock.close();
  return lock;
}

// Not at once, since a program may outlive the repool that started it.
void remove_abandoned_folders(const fs::path& area) {
  std::error_code failure;
  for (const auto& entry : fs::directory_iterator(area, failure)) {
    const bool old = entry.last_write_time(failure) < fs::file_time_type::clock::now() - 24h;
    if (old && !failure && entry.path().filename().string().starts_with("run-") && locked_folder(entry))
      fs::remove_all(entry, failure);
  }
}

}  // namespace

fs::path work_area(const std::string& program) {
  auto area = fs::absolute(cache_directory()) / program;
  std::error_code ignored;
  fs::create_directories(area.parent_path(), ignored);
  if (mkdir(area.c_str(), 0700) != 0 && errno != EEXIST) throw_system_error("make " + area.string());
  return area;
}

WorkFolder::WorkFolder(const std::string& program) : path_(work_area(program) / ("run-" + random_hex(8))) {
  remove_abandoned_folders(path_.parent_path());
  if (mkdir(path_.c_str(), 0700) != 0) throw_system_error("make " + path_.string());
  lock_ = locked_folder(path_);
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void WorkFolder::write(const std::string& name, std::string_view content) const {
  const auto relative = fs::path(name).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == "..")
    throw Error("cannot use the file " + printable(name) + ": it lies outside its folder");
  std::error_code ignored;
  fs::create_directories((path_ / relative).parent_path(), ignored);
  write_file(path_ / relative, content);
}

}  // namespace repool
