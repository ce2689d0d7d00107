#include <fcntl.h>
#include <sys/file.h>

#include "model/error.hpp"
#include "support/log.hpp"
#include "support/process/process.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

SandboxFolder::SandboxFolder(const std::string& name)
    : dir_(scratch_.path() / name),
      alive_(open(scratch_.path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (flock(alive_.get(), LOCK_EX) != 0) throw_system_error("lock " + scratch_.path().string());
  Process guard(
      {.arguments = {REPOOL_SANDBOX_PROGRAM, "guard", scratch_.path(), dir_}, .log_file = "/dev/null"});
  if (guard.wait(1min) != 0) throw Error("cannot start the guard of " + dir_.string());
}

SandboxFolder::~SandboxFolder() {
  try {
    if (sandbox::is_up(dir_)) sandbox::down(dir_);
  } catch (const std::exception& error) {
    log::error(error.what());
  }
  // Before the guard wakes, or the two would get in each other's way.
  std::error_code ignored;
  std::filesystem::remove_all(scratch_.path(), ignored);
}

void SandboxFolder::up() const { sandbox::up(dir_, {REPOOL_SANDBOX_PROGRAM, "serve", dir_}); }

}  // namespace repool::test
