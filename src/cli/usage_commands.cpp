// The commands that tell about the program itself.
#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "cli/flags.hpp"
#include "cli/usage/completion.hpp"
#include "cli/usage/help.hpp"
#include "cli/usage/manual.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::cli {

Exit help_command(const Options& options) {
  const auto program = describe_commands();
  const auto* command = &program;
  for (const auto& word : options.words) {
    command = usage::find_command(*command, word);
    if (command == nullptr) {
      throw Error(fmt::format("there is no help for '{}'; see '{} --help'", join(options.words, " "),
                              options.program));
    }
  }
  print_result(usage::help_text(*command, options.program));
  return Exit::Fine;
}

Exit version_command(const Options& /*options*/) {
  print_result("repool " REPOOL_VERSION "\n");
  return Exit::Fine;
}

Exit manual_command(const Options& /*options*/) {
  print_result(usage::manual_page(describe_commands(), REPOOL_VERSION, REPOOL_VERSION_DATE));
  return Exit::Fine;
}

Exit completion_command(const Options& options) {
  print_result(usage::completion_script(options.words.at(0)));
  return Exit::Fine;
}

Exit complete_command(const Options& options) {
  print_result(usage::complete(describe_commands(), options.words));
  return Exit::Fine;
}

}  // namespace repool::cli
