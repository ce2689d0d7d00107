// The help, the examples and completion, against the real definitions of the commands.
#include "cli/flags.hpp"
#include "cli/usage/completion.hpp"
#include "cli/usage/help.hpp"
#include "cli/usage/manual.hpp"
#include "model/text.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

const usage::Command& whole_program() {
  static const auto described = cli::describe_commands();
  return described;
}

cli::Command parse_line(const Lines& words, cli::Options& options) {
  std::vector<const char*> argv;
  for (const auto& word : words) argv.push_back(word.c_str());
  return cli::parse_flags(static_cast<int>(argv.size()), argv.data(), options);
}

std::string complaint_about(const Lines& words) {
  cli::Options options;
  return error_of([&] { parse_line(words, options); });
}

// As a shell splits them, up to a redirection.
Lines words_of(const usage::Example& example) {
  const auto line = example.line.substr(0, example.line.find(" > "));
  return split(run_process({{"sh", "-c", "printf '%s\\n' repool " + line}}, 1min).output, '\n');
}

// Without their descriptions.
Lines offers(const Lines& words) {
  auto lines = split(usage::complete(whole_program(), words), '\n');
  for (auto& line : lines) line = line.substr(0, line.find('\t'));
  return lines;
}

}  // namespace

TEST_CASE("every command has an example of itself, and the parser takes every example") {
  auto commands = usage::all_commands(whole_program());
  REQUIRE(commands.size() > 15);
  commands.push_back(&whole_program());
  for (const auto* command : commands) {
    CAPTURE(command->path);
    REQUIRE_FALSE(command->examples.empty());
    CHECK(command->examples.front().line.starts_with(join(command->path, " ")));
    for (const auto& example : command->examples) {
      CAPTURE(example.line);
      CHECK(complaint_about(words_of(example)) == "(nothing was thrown)");
    }
  }
}

TEST_CASE("a command's help has all of its flags, in 80 columns") {
  for (const auto* command : usage::all_commands(whole_program())) {
    const auto help = usage::help_text(*command, "repool");
    for (const auto& flag : command->flags) CHECK(help == Containing{flag.name + " " + flag.kind});
    for (const auto& line : split(help, '\n')) CHECK_MESSAGE(line.size() <= 80, line);
  }
}

TEST_CASE("the manual names every command and every flag") {
  const std::filesystem::path docs = REPOOL_SOURCE_DIR "/docs";
  std::string manual;
  for (const auto& page : std::filesystem::recursive_directory_iterator(docs)) {
    if (page.path().extension() == ".md") manual += read_file(page);
  }
  const auto synopsis = read_file(docs / "reference/commands.md");
  Lines missing;
  for (const auto* command : usage::all_commands(whole_program())) {
    const auto name = command->path.size() == 1 ? usage::full_name(*command, "repool") : command->path.back();
    if (synopsis.find(name) == std::string::npos) missing.push_back(name);
    for (const auto& flag : command->flags) {
      if (manual.find(flag.name) == std::string::npos) missing.push_back(flag.name);
    }
  }
  CHECK(missing == Lines{});
}

TEST_CASE("--help is about the last command named, and needs none of its arguments") {
  cli::Options options;
  CHECK((parse_line({"repool", "sandbox", "up", "--help"}, options) == cli::help_command));
  CHECK(options.words == Lines{"sandbox", "up"});
  CHECK((parse_line({"repool", "-h"}, options) == cli::help_command));
  CHECK(options.words == Lines{});
  CHECK((parse_line({"repool", "--version"}, options) == cli::version_command));
}

TEST_CASE("a usage error names the program as it was called, and lists no hidden command") {
  CHECK(complaint_about({"/usr/bin/kubectl-repool", "drain", "--forse"}) ==
        Naming{"--forse", "kubectl repool drain --help"});
  const auto no_action = complaint_about({"repool", "sandbox"});
  CHECK(no_action == Naming{"setup, up, down, machines", "repool sandbox --help"});
  CHECK(no_action != Naming{"serve"});
  CHECK(complaint_about({"repool", "completion", "tcsh"}) == Naming{"'tcsh'", "bash|fish|zsh"});
}

TEST_CASE("completion offers what the parser takes at that place") {
  CHECK(offers({"pl"}) == Lines{"plan", ":4"});
  CHECK(offers({"sandbox", ""}) == Lines{"setup", "up", "down", "machines", ":4"});
  CHECK(offers({"help", "sandbox", "d"}) == Lines{"down", ":4"});
  CHECK(offers({"nonsense", ""}) == Lines{":4"});
  CHECK(offers({}) == offers({""}));
  CHECK(offers({"reconcile", "--lease"}) == Lines{"--lease-ttl", ":4"});
  CHECK(offers({"drain", "--lease"}) == Lines{":4"});
  CHECK(offers({"plan", "-o", ""}) == Lines{"text", "json", "markdown", ":4"});
  CHECK(offers({"drain", "--output="}) == Lines{"text", "json", ":4"});
  CHECK(offers({"completion", "z"}) == Lines{"zsh", ":4"});
}

TEST_CASE("completion leaves files and folders to the shell, and tells a flag's value from an argument") {
  CHECK(offers({"validate", "a.yaml", ""}) == Lines{":0"});
  CHECK(offers({"validate", "--", "-"}) == Lines{":0"});
  CHECK(offers({"drain", "--kubeconfig", ""}) == Lines{":0"});
  CHECK(offers({"drain", "--context", ""}) == Lines{":4"});
  CHECK(offers({"sandbox", "up", ""}) == Lines{":16"});
  CHECK(offers({"plan", "--base", "a.yaml", "--offline", ""}) == Lines{":0"});
  CHECK(offers({"plan", "--offline", "a.yaml", ""}).front() == "--help");
}

TEST_CASE("text stays text in the man page") {
  const usage::Command program{.summary = R"(.so \fB 'a' --b)"};
  CHECK(usage::manual_page(program, "1", "2026-01-01") == Containing{R"(\&.so \efB \(aqa\(aq \-\-b.)"});
}

}  // namespace repool::test
