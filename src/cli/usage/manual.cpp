#include "cli/usage/manual.hpp"

#include <fmt/format.h>

#include "embedded/manual_end.hpp"

namespace repool::usage {
namespace {

// Text that roff prints as it is, so that a flag or a quote can be copied into a shell.
std::string roff(const std::string& text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      case '"':
        escaped += "\\(dq";
        break;
      case '`':
        escaped += "\\(ga";
        break;
      case '~':
        escaped += "\\(ti";
        break;
      default:
        escaped += letter;
    }
  }
  return escaped;
}

std::string roff_synopsis(const Command& command) {
  return fmt::format("\\fB{}\\fR {}\n", roff(full_name(command, "repool")), roff(operands(command)));
}

std::string roff_examples(const Command& command) {
  std::string text;
  for (const auto& example : command.examples) {
    text +=
        fmt::format(".PP\n{}:\n.RS 4\n.nf\nrepool {}\n.fi\n.RE\n", roff(example.purpose), roff(example.line));
  }
  return text;
}

std::string roff_operands(const Command& command) {
  std::string text;
  for (const auto& argument : command.arguments)
    text += fmt::format(".TP\n\\fI{}\\fR\n{}.\n", roff(argument.name), roff(argument.help));
  std::string heading;
  for (const auto& flag : command.flags) {
    if (flag.name == "--help" && !command.path.empty()) continue;
    if (flag.heading != heading) text += fmt::format(".PP\n{}:\n", roff(flag.heading));
    heading = flag.heading;
    text += ".TP\n";
    if (!flag.short_name.empty()) text += fmt::format("\\fB{}\\fR, ", roff(flag.short_name));
    text += fmt::format("\\fB{}\\fR", roff(flag.name));
    if (!flag.kind.empty()) text += fmt::format(" \\fI{}\\fR", roff(flag.kind));
    text += fmt::format("\n{}.\n", roff(flag.help));
  }
  return text;
}

std::string roff_description(const Command& command) {
  auto text = roff(command.summary) + ".\n";
  if (!command.details.empty()) text += roff(command.details) + '\n';
  return text + roff_examples(command) + roff_operands(command);
}

}  // namespace

std::string manual_page(const Command& program, const std::string& version, const std::string& date) {
  auto page = fmt::format(".TH REPOOL 1 {} \"repool {}\" \"User Commands\"\n.nh\n.ad l\n", date, version);
  page += ".SH NAME\nrepool, kubectl\\-repool \\- reconcile Kubernetes node pools from Git\n";
  page += ".SH SYNOPSIS\n.nf\n";
  for (const auto* command : all_commands(program)) {
    if (command->commands.empty()) page += roff_synopsis(*command);
  }
  page += ".fi\n.SH DESCRIPTION\n" + roff_description(program) + ".SH COMMANDS\n";
  for (const auto* command : all_commands(program))
    page += fmt::format(".SS {}\n{}", full_name(*command, "repool"), roff_description(*command));
  return page + std::string(embedded::manual_end);
}

}  // namespace repool::usage
