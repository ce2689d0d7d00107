#include "support/process/attached.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "support/system.hpp"

namespace repool {

int run_attached(std::vector<std::string> arguments) {
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (auto& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  pid_t child = 0;
  errno = posix_spawnp(&child, arguments.at(0).c_str(), nullptr, nullptr, words.data(), environ);
  if (errno != 0) throw_system_error("run " + arguments.at(0));
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw_system_error("wait for " + arguments.at(0));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace repool
