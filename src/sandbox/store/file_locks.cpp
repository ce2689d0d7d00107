#include "sandbox/store/file_locks.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "sandbox/store/waiting.hpp"

namespace repool::sandbox {
namespace {

Descriptor await_lock(const std::filesystem::path& file, int flags, Duration limit, const char* holder) {
  Descriptor lock(open(file.c_str(), flags | O_CLOEXEC, 0600));
  if (!lock) throw_system_error("open " + file.string());
  const bool taken = poll_until(limit, [&] {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) throw_system_error("lock " + file.string());
    return false;
  });
  if (taken) return lock;
  throw Unavailable(fmt::format("{} still holds {} after {}", holder, file.string(), format_duration(limit)));
}

// The supervisor's is a record lock, because the kernel names the holder of such a lock.
struct flock whole_file() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

std::optional<pid_t> holder_of(const Descriptor& lock) {
  auto range = whole_file();
  if (fcntl(lock.get(), F_GETLK, &range) != 0) throw_system_error("look for the sandbox's supervisor");
  if (range.l_type == F_UNLCK) return std::nullopt;
  return range.l_pid;
}

void signal_holder(const Descriptor& lock, int signal) {
  const auto holder = holder_of(lock);
  // One in another container has no ID here. It ends by itself once it reads the marker.
  if (!holder || *holder <= 0) return;
  // If it still holds the lock once we have a handle on it, the handle is not of a process that got its ID.
  const Descriptor handle(static_cast<int>(syscall(SYS_pidfd_open, *holder, 0)));
  if (holder_of(lock) != holder) return;
  const auto result =
      handle ? syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0) : kill(*holder, signal);
  if (result != 0 && errno != ESRCH) throw_system_error("stop the sandbox's supervisor");
}

}  // namespace

Descriptor lock_folder(const std::filesystem::path& dir) {
  return await_lock(dir, O_RDONLY | O_DIRECTORY, 5min, "another `repool sandbox` command");
}

Descriptor lock_as_supervisor(const Folder& folder) {
  Descriptor lock(open(folder.supervisor_lock().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) throw_system_error("open " + folder.supervisor_lock().string());
  const auto range = whole_file();
  if (fcntl(lock.get(), F_SETLK, &range) == 0) return lock;
  if (errno != EAGAIN && errno != EACCES) throw_system_error("lock " + folder.supervisor_lock().string());
  throw Error(fmt::format("the sandbox in {} has a supervisor already", folder.dir.string()));
}

void stop_supervisor(const Folder& folder) {
  const Descriptor lock(open(folder.supervisor_lock().c_str(), O_RDWR | O_CLOEXEC));
  if (!lock && errno == ENOENT) return;
  if (!lock) throw_system_error("open " + folder.supervisor_lock().string());
  for (const int signal : {SIGTERM, SIGKILL}) {
    signal_holder(lock, signal);
    signal_holder(lock, SIGCONT);
    if (poll_until(20s, [&] { return !holder_of(lock); })) return;
  }
  throw Unavailable(fmt::format("the supervisor of the sandbox in {} does not end", folder.dir.string()));
}

Descriptor lock_children(const Folder& folder) {
  return await_lock(folder.children_lock(), O_RDWR | O_CREAT, 1min, "a program of the sandbox");
}

}  // namespace repool::sandbox
