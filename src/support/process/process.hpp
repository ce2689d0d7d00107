// Other programs, started from an argument list and never through a shell.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"

namespace repool {

struct Command {
  std::vector<std::string> arguments;  // The first is the program, looked up on PATH.
  // Changes to our own environment; no value unsets.
  std::map<std::string, std::optional<std::string>> environment;
  std::filesystem::path directory;
  // If set, stdout and stderr are appended to this file and stdin is empty; else all three are pipes.
  std::filesystem::path log_file;
};

struct ProcessResult {
  int exit_code = 0;
  std::string output;
  std::string errors;
};

// A running program, in a session of its own and with default signal handling, so that Ctrl-C reaches only
// us. It inherits none of our descriptors. Destroying it kills and reaps it. `signal`, `kill`, `wait` and
// `errors` may be called from any thread; one thread may read while another writes.
class Process {
 public:
  explicit Process(const Command& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t id() const;
  // Both do nothing once it has ended. `kill` also ends the programs that it started.
  void signal(int number);
  void kill();
  // Its exit code (128 + N after signal N), or nothing if it still runs after `limit`.
  std::optional<int> wait(Duration limit);
  // Lets it outlive this object.
  void detach();

  // Both throw Unavailable if nothing moves for `limit`. `read` returns 0 at the end of stdout; `write` also
  // throws Unavailable if the program has closed its input.
  std::size_t read(char* buffer, std::size_t size, Duration limit);
  void write(std::string_view data, Duration limit);
  void close_input();
  // Whether `read` would return at once, waiting up to `limit` for that.
  bool await_output(Duration limit);
  // What it has written to stderr so far: the last 64 KiB.
  std::string errors();

 private:
  friend ProcessResult run_process(const Command& command, Duration limit, std::string_view input);

  struct State;
  std::unique_ptr<State> state_;
};

// Runs it to its end. Throws Error if it cannot start, and Unavailable, after killing it, if it outlasts
// `limit`. More than 256 MiB of output is an Error too.
ProcessResult run_process(const Command& command, Duration limit, std::string_view input = {});

std::optional<std::filesystem::path> find_program(const std::string& name);

}  // namespace repool
