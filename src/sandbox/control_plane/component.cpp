#include "sandbox/control_plane/component.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "sandbox/store/folder.hpp"
#include "support/log.hpp"

namespace repool::sandbox {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// Between fork and exec in a program with threads, only system calls are safe.
[[noreturn]] void become_program(pid_t parent, int log, int lock, const char* folder, char** arguments,
                                 char** variables) {
  sigset_t none;
  sigemptyset(&none);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && setpgid(0, 0) == 0 &&
      dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 && fcntl(lock, F_SETFD, 0) == 0 &&
      chdir(folder) == 0 && sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
    execve(arguments[0], arguments, variables);
  }
  constexpr std::string_view complaint = "the program could not be executed\n";
  std::ignore = write(log, complaint.data(), complaint.size());
  _exit(127);
}

}  // namespace

Component::Component(const Runtime& runtime, std::filesystem::path program, std::filesystem::path folder,
                     std::string suffix)
    : runtime_(runtime),
      program_(std::move(program)),
      folder_(std::move(folder)),
      suffix_(std::move(suffix)) {}

std::filesystem::path Component::log_file() const {
  return (folder_ / program_.filename()) += suffix_ + ".log";
}

void Component::start(std::vector<std::string> arguments, std::vector<std::string> variables) {
  kill();
  const Descriptor log(open(log_file().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log) throw_system_error("write " + log_file().string());
  arguments.insert(arguments.begin(), program_);
  auto argument_list = null_terminated(arguments);
  auto variable_list = null_terminated(variables);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw_system_error("run " + program_.string());
  if (child == 0) {
    become_program(parent, log.get(), runtime_.children_lock.get(), folder_.c_str(), argument_list.data(),
                   variable_list.data());
  }
  id_ = child;
  log::info(fmt::format("{}: started {} as process {}", folder_.filename().string(),
                        program_.filename().string() + suffix_, child));
}

void Component::kill() {
  if (id_ == 0) return;
  ::kill(id_, SIGKILL);
  while (waitpid(id_, &wait_status_, 0) < 0 && errno == EINTR) continue;
  id_ = 0;
}

bool Component::running() {
  if (id_ != 0 && waitpid(id_, &wait_status_, WNOHANG) != 0) id_ = 0;
  return id_ != 0;
}

void Component::require_running() {
  if (running()) return;
  const auto how = WIFEXITED(wait_status_) ? fmt::format("exited with code {}", WEXITSTATUS(wait_status_))
                                           : fmt::format("was ended by signal {}", WTERMSIG(wait_status_));
  throw Error(fmt::format("{} {}; {}", program_.filename().string(), how, quote_log(log_file())));
}

}  // namespace repool::sandbox
