#include "support/process/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <span>
#include <thread>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/process/spawn_setup.hpp"
#include "support/system.hpp"

namespace repool {
namespace {

using ProcessClock = std::chrono::steady_clock;

constexpr std::size_t most_errors_kept = std::size_t{64} * 1024;
constexpr std::size_t most_output_kept = std::size_t{256} * 1024 * 1024;

// Whether one of them became ready before the deadline.
bool await_descriptors(std::span<pollfd> watched, ProcessClock::time_point deadline) {
  while (true) {
    const auto left = std::chrono::ceil<Duration>(deadline - ProcessClock::now());
    const int ready =
        poll(watched.data(), watched.size(), static_cast<int>(std::clamp<Duration>(left, 0ms, 1h).count()));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) throw_system_error("wait for a program");
    if (ready == 0 && left <= 1h) return false;
  }
}

bool await_descriptor(const Descriptor& descriptor, short events, Duration limit) {
  std::array watched{pollfd{descriptor.get(), events, 0}};
  return await_descriptors(watched, ProcessClock::now() + limit);
}

// Writes what fits and takes it off `data`; false if the reader has gone. The SIGPIPE that this raises is
// held back and consumed, since how signals are handled is for main() to decide.
bool write_to_pipe(const Descriptor& pipe, std::string_view& data) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const auto length = ::write(pipe.get(), data.data(), data.size());
  const bool open = length >= 0 || errno == EAGAIN || errno == EINTR;
  const timespec at_once{};
  sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (length > 0) data.remove_prefix(static_cast<std::size_t>(length));
  return open;
}

// Appends what can be read at once; false at the end.
bool read_from_pipe(const Descriptor& pipe, std::string& text) {
  std::array<char, 65536> buffer;
  const auto length = ::read(pipe.get(), buffer.data(), buffer.size());
  if (length > 0) text.append(buffer.data(), static_cast<std::size_t>(length));
  return length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace

// Keeps a pipe empty, so that its writer never blocks, and remembers the end of what came.
class PipeTail {
 public:
  explicit PipeTail(Descriptor pipe) : pipe_(std::move(pipe)), wake_(eventfd(0, EFD_CLOEXEC)) {
    if (!wake_) throw_system_error("watch a pipe");
    reader_ = std::thread([this] {
      std::array watched{pollfd{pipe_.get(), POLLIN, 0}, pollfd{wake_.get(), POLLIN, 0}};
      while (watched[1].revents == 0 && drain()) poll(watched.data(), watched.size(), -1);
    });
  }
  ~PipeTail() {
    eventfd_write(wake_.get(), 1);
    reader_.join();
  }

  std::string text() {
    drain();
    const std::lock_guard lock(mutex_);
    return text_;
  }

 private:
  bool drain() {
    const std::lock_guard lock(mutex_);
    const bool open = read_from_pipe(pipe_, text_);
    if (text_.size() > most_errors_kept) text_.erase(0, text_.size() - most_errors_kept);
    return open;
  }

  Descriptor pipe_;
  Descriptor wake_;
  std::mutex mutex_;
  std::string text_;
  std::thread reader_;
};

struct Process::State {
  // Once it is reaped its ID may be another program's, so signals and reaping share a lock.
  void send(pid_t target, int number) {
    const std::lock_guard lock(mutex);
    if (!exit_code) ::kill(target, number);
  }

  std::optional<int> reap(int flags) {
    const std::lock_guard lock(mutex);
    while (!exit_code) {
      int status = 0;
      const auto ended = waitpid(id, &status, flags);
      if (ended == 0) break;
      if (ended > 0) exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      if (ended < 0 && errno != EINTR) exit_code = 255;  // SIGCHLD is ignored, so the status is lost.
    }
    return exit_code;
  }

  std::string name;
  pid_t id = 0;
  bool detached = false;
  Descriptor input;
  Descriptor output;
  std::optional<PipeTail> errors;
  std::mutex mutex;
  std::optional<int> exit_code;
};

Process::Process(const Command& command) : state_(std::make_unique<State>()) {
  if (command.arguments.empty()) throw Error("cannot run an empty command");
  const auto& name = state_->name = command.arguments.front();
  for (const auto& argument : command.arguments) {
    if (argument.find('\0') != std::string::npos)
      throw Error("cannot run " + name + ": an argument holds NUL");
  }
  const auto program = name.find('/') == std::string::npos ? find_program(name) : std::filesystem::path(name);
  if (!program) throw Error(fmt::format("cannot run {}: it is not on PATH", name));

  SpawnSetup setup;
  if (command.log_file.empty()) {
    state_->input = setup.give_pipe(STDIN_FILENO);
    state_->output = setup.give_pipe(STDOUT_FILENO);
    state_->errors.emplace(setup.give_pipe(STDERR_FILENO));
  } else {
    setup.give_file("/dev/null", O_RDONLY, STDIN_FILENO);
    setup.give_file(command.log_file, O_WRONLY | O_CREAT | O_APPEND, STDOUT_FILENO);
    setup.give_file(command.log_file, O_WRONLY | O_APPEND, STDERR_FILENO);
  }
  state_->id = setup.start(std::filesystem::absolute(*program), command);
}

Process::~Process() {
  if (!state_->detached) {
    kill();
    state_->reap(0);
  } else if (!state_->reap(WNOHANG)) {
    // Should it end before we do, it must not stay as a zombie, which others would take for alive.
    std::thread([child = id()] {
      while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
    }).detach();
  }
}

pid_t Process::id() const { return state_->id; }

void Process::signal(int number) { state_->send(id(), number); }

void Process::kill() { state_->send(-id(), SIGKILL); }

std::optional<int> Process::wait(Duration limit) {
  const auto deadline = ProcessClock::now() + limit;
  for (std::chrono::microseconds pause = 100us;; pause = std::min<decltype(pause)>(pause * 3 / 2, 20ms)) {
    const auto exit_code = state_->reap(WNOHANG);
    if (exit_code || ProcessClock::now() >= deadline) return exit_code;
    std::this_thread::sleep_for(pause);
  }
}

void Process::detach() { state_->detached = true; }

std::size_t Process::read(char* buffer, std::size_t size, Duration limit) {
  while (state_->output) {
    const auto length = ::read(state_->output.get(), buffer, size);
    if (length >= 0) return static_cast<std::size_t>(length);
    if (errno != EAGAIN && errno != EINTR) throw_system_error("read from " + state_->name);
    if (!await_output(limit)) {
      throw Unavailable(fmt::format("{} sent nothing for {}", state_->name, format_duration(limit)));
    }
  }
  return 0;
}

void Process::write(std::string_view data, Duration limit) {
  while (!data.empty()) {
    if (!write_to_pipe(state_->input, data)) throw Unavailable(state_->name + " has closed its input");
    if (!data.empty() && !await_descriptor(state_->input, POLLOUT, limit)) {
      throw Unavailable(fmt::format("{} took no input for {}", state_->name, format_duration(limit)));
    }
  }
}

void Process::close_input() { state_->input.close(); }

bool Process::await_output(Duration limit) {
  return !state_->output || await_descriptor(state_->output, POLLIN, limit);
}

std::string Process::errors() { return state_->errors ? state_->errors->text() : ""; }

ProcessResult run_process(const Command& command, Duration limit, std::string_view input) {
  const auto deadline = ProcessClock::now() + limit;
  Process process(command);
  auto& state = *process.state_;
  std::string output;
  while (ProcessClock::now() < deadline) {
    if (input.empty() || !write_to_pipe(state.input, input) || input.empty()) process.close_input();
    // A daemon that it started may keep stdout open, so its exit counts as the end too.
    const auto exit_code = process.wait(state.input || state.output ? 0ms : 50ms);
    const auto known = output.size();
    if (state.output && !read_from_pipe(state.output, output)) state.output.close();
    if (output.size() > most_output_kept) throw Error(state.name + " wrote more than 256 MiB");
    if (exit_code && output.size() == known) return {*exit_code, std::move(output), process.errors()};
    std::array watched{pollfd{state.input.get(), POLLOUT, 0}, pollfd{state.output.get(), POLLIN, 0}};
    if (state.input || state.output)
      await_descriptors(watched, std::min(deadline, ProcessClock::now() + 50ms));
  }
  throw Unavailable(fmt::format("{} did not finish within {}", state.name, format_duration(limit)));
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  for (const auto& folder : split(is_path ? "." : environment("PATH").value_or("/usr/bin:/bin"), ':')) {
    auto file = std::filesystem::path(folder) / name;
    std::error_code ignored;
    if (std::filesystem::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

}  // namespace repool
