#include "cli/common/diagnostics.hpp"

#include "cli/common/terminal.hpp"
#include "report/command_results.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

void log_diagnostic(const manifest::Diagnostic& diagnostic) {
  log::write(diagnostic.level == manifest::Diagnostic::Error ? log::Level::Error : log::Level::Warning,
             diagnostic.message,
             {{"file", diagnostic.file},
              {"line", diagnostic.line},
              {"column", diagnostic.column},
              {"hint", diagnostic.hint}});
}

}  // namespace

void print_diagnostics(const std::vector<manifest::Diagnostic>& diagnostics) {
  for (const auto& diagnostic : diagnostics) {
    if (log::is_json()) {
      log_diagnostic(diagnostic);
    } else {
      print_aside(manifest::render(diagnostic, style_of(Stream::Errors).colour));
    }
  }
}

void print_verdict(const Options& options, const std::vector<manifest::Diagnostic>& diagnostics) {
  if (options.format == Format::Json) print_result(report::validation_json(diagnostics));
}

}  // namespace repool::cli
