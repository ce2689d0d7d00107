// Stands in for `repool sandbox serve`, so that a test of one part does not need all of repool built.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "sandbox/client/sandbox.hpp"
#include "sandbox/supervisor/supervisor.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace {

// Cleans up once the test program, which holds a lock on `scratch`, is gone.
void guard(const std::filesystem::path& scratch, const std::filesystem::path& dir) {
  const repool::Descriptor owner(open(scratch.c_str(), O_RDONLY | O_DIRECTORY));
  // As an orphan, since ctest kills all the descendants of a test that runs out of time.
  if (!owner || daemon(0, 0) != 0) repool::throw_system_error("guard " + scratch.string());
  while (flock(owner.get(), LOCK_EX) != 0) {
    if (errno != EINTR) repool::throw_system_error("lock " + scratch.string());
  }
  if (repool::sandbox::is_up(dir)) repool::sandbox::down(dir);
  std::filesystem::remove_all(scratch);
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.at(0) == "guard") {
    guard(arguments.at(1), arguments.at(2));
  } else {
    repool::sandbox::serve(arguments.at(1));
  }
  return 0;
} catch (const std::exception& error) {
  repool::log::error(error.what());
  return 1;
}
