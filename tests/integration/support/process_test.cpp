#include "support/process/process.hpp"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "model/error.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Command shell_command(const std::string& script) { return {.arguments = {"sh", "-c", script}}; }

std::string next_output(Process& process) {
  std::array<char, 256> buffer{};
  return {buffer.data(), process.read(buffer.data(), buffer.size(), 60s)};
}

auto open_descriptor_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace

TEST_CASE("a program's output, errors and exit code come back apart") {
  const auto result = run_process(shell_command("echo out; echo err >&2; exit 7"), 60s);
  CHECK(result.output == "out\n");
  CHECK(result.errors == "err\n");
  CHECK(result.exit_code == 7);
}

TEST_CASE("S30: arguments reach a program as they are") {
  CHECK(run_process({{"printf", "[%s]", "a b", "$(id);*", ""}}, 60s).output == "[a b][$(id);*][]");
  CHECK(error_of([] { run_process({{"echo", std::string("a\0b", 3)}}, 60s); }) == Naming{"echo", "NUL"});
}

TEST_CASE("a program gets its own environment and folder") {
  const TempDir folder;
  auto command = shell_command("echo \"$ADDED ${HOME-unset}\"; ls");
  folder.write("here", "");
  command.environment = {{"ADDED", "yes"}, {"HOME", std::nullopt}};
  command.directory = folder.path();
  CHECK(run_process(command, 60s).output == "yes unset\nhere\n");
}

TEST_CASE("a program that cannot start is an error that names it") {
  CHECK(error_of([] { run_process({{"no-such-program"}}, 60s); }) == Naming{"no-such-program", "PATH"});
  CHECK(error_of([] { run_process({.arguments = {"true"}, .directory = "/no/such"}, 60s); }) ==
        Naming{"true", "/no/such"});
  CHECK(find_program("sh"));
  CHECK_FALSE(find_program("/tmp"));
}

TEST_CASE("input and output larger than a pipe do not block each other") {
  const std::string input(std::size_t{3} * 1024 * 1024, 'x');
  CHECK((run_process({{"cat"}}, 60s, input).output == input));
}

TEST_CASE("a program that leaves its input unread does not kill us") {
  const std::string input(std::size_t{1024} * 1024, 'x');
  CHECK(run_process(shell_command("exit 3"), 60s, input).exit_code == 3);
  Process process({{"true"}});
  CHECK_THROWS_AS(process.write(input, 60s), Unavailable);
}

TEST_CASE("a flood on stderr blocks nothing, and its end is kept") {
  const TempDir folder;
  auto command = shell_command("head -c 2000000 /dev/zero >&2; echo last >&2; touch done");
  command.directory = folder.path();
  Process process(command);
  CHECK(eventually([&] { return std::filesystem::exists(folder.path() / "done"); }));
  CHECK(process.errors().size() == 65536);
  CHECK(process.errors().ends_with("last\n"));
}

TEST_CASE("S29: a program that is silent or overdue is Unavailable") {
  CHECK_THROWS_AS(run_process({{"sleep", "600"}}, 50ms), Unavailable);
  Process process({{"sleep", "600"}});
  char letter = 0;
  CHECK_THROWS_AS(process.read(&letter, 1, 20ms), Unavailable);
  CHECK_THROWS_AS(process.write(std::string(std::size_t{1024} * 1024, 'x'), 20ms), Unavailable);
  CHECK_FALSE(process.wait(10ms));
  process.signal(SIGTERM);
  CHECK(process.wait(60s) == 128 + SIGTERM);
}

TEST_CASE("a program can be talked to line by line") {
  Process process({{"cat"}});
  process.write("one\n", 60s);
  CHECK(next_output(process) == "one\n");
  process.close_input();
  CHECK(next_output(process).empty());
  CHECK(process.wait(60s) == 0);
}

TEST_CASE("killing a program also ends those that it started") {
  Process process(shell_command("sleep 600 & echo started; wait"));
  CHECK(next_output(process) == "started\n");
  process.kill();
  CHECK(next_output(process).empty());
}

TEST_CASE("a program is gone with its object, unless it was detached") {
  const TempDir folder;
  Command command{.arguments = {"sleep", "600"}, .log_file = folder.path() / "log"};
  pid_t id = Process(command).id();
  CHECK(kill(id, 0) != 0);
  {
    Process process(command);
    process.detach();
    id = process.id();
  }
  CHECK(kill(id, SIGTERM) == 0);
  CHECK(eventually([&] { return kill(id, 0) != 0; }));
}

TEST_CASE("a log file is appended to, and input is then empty") {
  const TempDir folder;
  auto command = shell_command("cat; echo out; echo err >&2");
  command.log_file = folder.write("log", "old\n");
  CHECK(run_process(command, 60s).exit_code == 0);
  CHECK(read_file(command.log_file) == "old\nout\nerr\n");
}

TEST_CASE("a program does not inherit our descriptors or ignored signals") {
  const Descriptor null(open("/dev/null", O_RDONLY));
  const Descriptor inheritable(fcntl(null.get(), F_DUPFD, 100));
  CHECK(run_process(shell_command("test -e /dev/fd/" + std::to_string(inheritable.get())), 60s).exit_code ==
        1);
  const auto before = std::signal(SIGTERM, SIG_IGN);
  CHECK(run_process(shell_command("kill $$"), 60s).exit_code == 128 + SIGTERM);
  std::signal(SIGTERM, before);
}

TEST_CASE("programs run from many threads keep apart and leave no descriptor open") {
  const auto before = open_descriptor_count();
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads(6);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < 5; ++round) {
          const auto text = random_hex(8);
          if (run_process({{"cat"}}, 60s, text).output == text) ++right;
        }
      });
    }
  }
  CHECK(right == 30);
  CHECK(open_descriptor_count() == before);
}

}  // namespace repool::test
