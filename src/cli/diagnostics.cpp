#include "cli/diagnostics.hpp"

#include "cli/terminal.hpp"
#include "report/command_results.hpp"

namespace repool::cli {

void print_diagnostics(const std::vector<manifest::Diagnostic>& diagnostics) {
  for (const auto& diagnostic : diagnostics)
    print_aside(manifest::render(diagnostic, style_of(Stream::Errors).colour));
}

void print_verdict(const Options& options, const std::vector<manifest::Diagnostic>& diagnostics) {
  if (options.format == Format::Json) print_result(report::validation_json(diagnostics));
}

}  // namespace repool::cli
