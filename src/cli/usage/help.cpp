#include "cli/usage/help.hpp"

#include <fmt/format.h>

#include "model/text.hpp"

namespace repool::usage {
namespace {

constexpr std::size_t help_width = 80;
constexpr std::size_t command_column = 14;
constexpr std::size_t flag_column = 28;

// `start`, and then the words of `text` in lines that begin at `column`.
std::string wrapped(const std::string& start, std::size_t column, const std::string& text) {
  std::string done;
  std::string line = start;
  if (!start.empty() && start.size() + 2 > column) {
    done = start + '\n';
    line.clear();
  }
  line.resize(column, ' ');
  for (const auto& word : split(text, ' ')) {
    if (line.size() > column && line.size() + 1 + word.size() > help_width) {
      done += line + '\n';
      line.assign(column, ' ');
    }
    line += (line.size() > column ? " " : "") + word;
  }
  return done + line + '\n';
}

std::string flag_lines(const std::vector<Flag>& flags) {
  std::string text;
  std::string heading;
  for (const auto& flag : flags) {
    if (flag.heading != heading) text += '\n' + flag.heading + ":\n";
    heading = flag.heading;
    const auto names = flag.short_name.empty() ? flag.name : flag.short_name + ", " + flag.name;
    text += wrapped("  " + names + (flag.kind.empty() ? "" : ' ' + flag.kind), flag_column, flag.help);
  }
  return text;
}

}  // namespace

std::string help_text(const Command& command, const std::string& program) {
  const auto name = full_name(command, program);
  auto text = wrapped("", 0, command.summary + '.');
  text += fmt::format("\nUsage: {} {}\n", name, operands(command));
  if (!command.details.empty()) text += '\n' + wrapped("", 0, command.details);

  if (!command.commands.empty()) text += "\nCommands:\n";
  for (const auto& below : command.commands)
    text += wrapped("  " + below.path.back(), command_column, below.summary);

  if (!command.examples.empty()) text += "\nExamples:";
  for (const auto& example : command.examples)
    text += fmt::format("\n  # {}\n  {} {}\n", example.purpose, program, example.line);

  if (!command.arguments.empty()) text += "\nArguments:\n";
  for (const auto& argument : command.arguments)
    text += wrapped("  " + argument.name, flag_column, argument.help);
  text += flag_lines(command.flags);

  if (!command.commands.empty()) text += fmt::format("\nSee '{} COMMAND --help', or 'man repool'.\n", name);
  return text;
}

}  // namespace repool::usage
