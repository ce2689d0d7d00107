#include "support/process/spawn_setup.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <string>

namespace repool {
namespace {

std::vector<std::string> variables_of(const Command& command) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!command.environment.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
  }
  for (const auto& [name, value] : command.environment) {
    if (value) variables.push_back(name + '=' + *value);
  }
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

SpawnSetup::SpawnSetup() {
  posix_spawn_file_actions_init(&actions_);
  posix_spawnattr_init(&attributes_);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes_, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes_, &signals);
  posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

SpawnSetup::~SpawnSetup() {
  posix_spawnattr_destroy(&attributes_);
  posix_spawn_file_actions_destroy(&actions_);
}

Descriptor SpawnSetup::give_pipe(int target) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe");
  Descriptor ours(ends[target == STDIN_FILENO ? 1 : 0]);
  give(Descriptor(ends[target == STDIN_FILENO ? 0 : 1]), target);
  fcntl(ours.get(), F_SETFL, O_NONBLOCK);
  return ours;
}

void SpawnSetup::give_file(const std::filesystem::path& file, int flags, int target) {
  const Descriptor opened(open(file.c_str(), flags | O_CLOEXEC, 0600));
  if (!opened) throw_system_error("open " + file.string());
  give(opened, target);
}

pid_t SpawnSetup::start(const std::filesystem::path& program, const Command& command) {
  posix_spawn_file_actions_addclosefrom_np(&actions_, STDERR_FILENO + 1);
  if (!command.directory.empty()) posix_spawn_file_actions_addchdir_np(&actions_, command.directory.c_str());
  auto arguments = command.arguments;
  auto variables = variables_of(command);
  pid_t id = 0;
  if (const int cause = posix_spawn(&id, program.c_str(), &actions_, &attributes_,
                                    pointers_to(arguments).data(), pointers_to(variables).data())) {
    const auto place = command.directory.empty() ? "" : " in " + command.directory.string();
    errno = cause;
    throw_system_error("run " + arguments.front() + place);
  }
  return id;
}

// By way of a copy above stderr, so that giving one cannot overwrite another.
void SpawnSetup::give(const Descriptor& descriptor, int target) {
  const auto& copy = given_.emplace_back(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) throw_system_error("copy a descriptor");
  posix_spawn_file_actions_adddup2(&actions_, copy.get(), target);
}

}  // namespace repool
