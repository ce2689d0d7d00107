#include "git/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <git2/odb_backend.h>
#include <git2/sys/odb_backend.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <vector>

#include "git/store.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

namespace fs = std::filesystem;

// The kernel frees it when its process dies.
class CacheLock {
 public:
  explicit CacheLock(const fs::path& store) : name_(store.string() + ".flock") {
    const auto parent = store.parent_path();
    std::error_code ignored;
    fs::create_directories(parent.parent_path(), ignored);
    mkdir(parent.c_str(), 0700);  // The repository may be private.
    file_ = Descriptor(open(name_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file_) throw_system_error(fmt::format("write to the cache {} (see --cache-dir)", parent.string()));
  }

  bool try_to_take(int mode) const {
    if (flock(file_.get(), mode | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK && errno != EINTR) throw_system_error("lock " + name_);
    return false;
  }

  void take(int mode, const Deadlines& deadlines) const {
    if (deadlines.wait_for([&] { return try_to_take(mode); })) return;
    throw Unavailable(
        fmt::format("another process has held {} for {}; wait for it, or use another --cache-dir", name_,
                    format_duration(deadlines.silence)));
  }

  void release() const { flock(file_.get(), LOCK_UN); }

 private:
  std::string name_;
  Descriptor file_;
};

std::vector<fs::path> paths_in(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), {}};
}

struct Garbage {
  explicit Garbage(const fs::path& store) : unfinished(paths_in(store / draft_folder)) {
    // Large packs are left alone: they are slow to rewrite, and only as many as the history is large.
    constexpr std::uintmax_t small = std::uintmax_t{4} * 1024 * 1024;
    for (const auto& path : paths_in(store / "objects")) {
      const auto name = path.filename().string();
      if (name.size() == 2) loose_folders.push_back(path);
      if (name.starts_with("tmp_")) unfinished.push_back(path);
    }
    for (const auto& path : paths_in(store / "objects/pack")) {
      std::error_code gone;
      const bool paired = fs::exists(fs::path(path).replace_extension(".idx"), gone) &&
                          fs::exists(fs::path(path).replace_extension(".pack"), gone);
      if (!paired) unfinished.push_back(path);
      if (paired && path.extension() == ".pack" && fs::file_size(path, gone) < small)
        small_packs.push_back(path);
    }
  }

  // Loose objects spread evenly over 256 folders, and about 180 of them fill half.
  bool too_many_files() const { return small_packs.size() > 20 || loose_folders.size() > 128; }

  std::vector<fs::path> unfinished;  // Of a process that was killed, unless the store is in use.
  std::vector<fs::path> loose_folders;
  std::vector<fs::path> small_packs;
};

// Puts the loose objects and the small packs into one pack, whose name it returns.
std::string merge_objects(const Store& store, const Garbage& garbage) {
  const auto sources = make_handle<OdbHandle>(git_odb_new);
  git_odb_backend* backend = nullptr;
  check_git(git_odb_backend_loose(&backend, (store.folder() / "objects").c_str(), -1, 0, 0, 0));
  check_git(git_odb_add_backend(sources.get(), backend, 1));
  for (auto pack : garbage.small_packs) {
    check_git(git_odb_backend_one_pack(&backend, pack.replace_extension(".idx").c_str()));
    check_git(git_odb_add_backend(sources.get(), backend, 1));
  }
  const auto builder =
      make_handle<Handle<git_packbuilder, git_packbuilder_free>>(git_packbuilder_new, store.get());
  const auto insert = [](const git_oid* oid, void* target) {
    return git_packbuilder_insert(static_cast<git_packbuilder*>(target), oid, nullptr);
  };
  check_git(git_odb_foreach(sources.get(), insert, builder.get()));
  check_git(git_packbuilder_write(builder.get(), nullptr, 0, nullptr, nullptr));
  return fmt::format("pack-{}", git_packbuilder_name(builder.get()));
}

}  // namespace

void Cache::tidy() const {
  const Garbage garbage(folder_);
  for (const auto& path : garbage.unfinished) fs::remove_all(path);
  if (!garbage.too_many_files()) return;
  if (surplus_ == Surplus::Dropped) {
    fs::remove_all(folder_);
    return;
  }
  const auto merged = merge_objects(Store(folder_), garbage);
  for (const auto& path : garbage.loose_folders) fs::remove_all(path);
  for (auto pack : garbage.small_packs) {
    if (pack.stem() == merged) continue;
    fs::remove(pack);
    fs::remove(pack.replace_extension(".idx"));
  }
}

void Cache::empty_if_outgrown() const {
  constexpr std::size_t most_proposals = 200;
  if (paths_in(folder_ / proposal_folder).size() <= most_proposals) return;
  const CacheLock lock(folder_);
  if (lock.try_to_take(LOCK_EX)) fs::remove_all(folder_);
}

void Cache::use(const Deadlines& deadlines, const std::function<void(const Store&)>& action) const {
  const CacheLock lock(folder_);
  const auto run = [&] {
    lock.take(LOCK_SH, deadlines);
    action(Store(folder_));
  };
  try {
    const Garbage garbage(folder_);
    if ((garbage.too_many_files() || !garbage.unfinished.empty()) && lock.try_to_take(LOCK_EX)) tidy();
    return run();
  } catch (const CacheDamaged& damage) {
    log::debug(fmt::format("emptying the cache {}: {}", folder_.string(), damage.what()));
  } catch (const fs::filesystem_error& damage) {
    log::debug(fmt::format("emptying the cache {}: {}", folder_.string(), damage.what()));
  }
  lock.release();
  lock.take(LOCK_EX, deadlines);
  fs::remove_all(folder_);
  try {
    run();
  } catch (const CacheDamaged& cause) {
    // Or a full disk here would read as the remote's.
    throw CacheDamaged(fmt::format("{}, in the cache {} (see --cache-dir)", cause.what(), folder_.string()));
  }
}

}  // namespace repool::git
