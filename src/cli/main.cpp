#include "cli/common/log_format.hpp"
#include "cli/common/terminal.hpp"
#include "cli/flags.hpp"
#include "secrets/variables.hpp"
#include "support/log.hpp"

int main(int argc, char** argv) {
  using namespace repool;
  try {
    cli::anticipate_log_format(argc, argv);
    cli::Options options;
    options.hosts.secrets.variables = secrets::take_variables();
    const auto command = cli::parse_flags(argc, argv, options);
    log::set_colour(cli::style_of(cli::Stream::Errors).colour);
    if (options.verbose) log::set_level(log::Level::Debug);
    return static_cast<int>(command(options));
  } catch (const std::exception& error) {
    cli::print_error(error.what());
    return static_cast<int>(cli::Exit::Failed);
  }
}
