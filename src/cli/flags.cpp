#include "cli/flags.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/command_table.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::cli {
namespace {

// Variables may be set for other commands, so they choose the form only if no flag does.
bool asks_by_kubeconfig(const FlagSet& flags, const Options& options) {
  const auto of_source = flags.given_under({"Source", "Git", "Hosts"});
  const auto of_cluster = flags.given_under({any_cluster_heading});
  if (!of_source.empty() && !of_cluster.empty()) {
    throw Error(fmt::format(
        "{} is for a repository's clusters and {} for a cluster with no manifest; see '{} preflight --help'",
        of_source, of_cluster, options.program));
  }
  if (!of_source.empty() || !of_cluster.empty()) return of_source.empty();
  if (options.source.remote.url.empty()) return true;
  if (options.any_cluster.kubeconfig.file.empty()) return false;
  throw Error("both REPOOL_REPO and REPOOL_KUBECONFIG are set; choose with --repo or --kubeconfig");
}

class CommandLine {
 public:
  explicit CommandLine(Options& options) : options_(options) {
    app_.set_version_flag("--version", "", "Print the version");
    define_commands(program_, options_);
  }

  usage::Command describe() const { return program_.describe(); }

  Command parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForVersion&) {
      return version_command;
    } catch (const CLI::CallForHelp&) {
      options_.words = program_.named().describe().path;
      return help_command;
    } catch (const CLI::ParseError& error) {
      throw Error(usage_error(error.what()));
    }
    const auto& named = program_.named();
    if (named.run() == nullptr) throw Error(usage_error("a command is needed"));
    named.read_variables();
    if (named.run() == preflight_command)
      options_.preflight.by_kubeconfig = asks_by_kubeconfig(named, options_);
    return named.run();
  }

 private:
  std::string usage_error(const std::string& problem) const {
    const auto named = program_.named().describe();
    std::vector<std::string> commands;
    commands.reserve(named.commands.size());
    for (const auto& below : named.commands) commands.push_back(below.path.back());
    const auto choice =
        commands.empty() ? "" : "; the command comes first, and is one of " + join(commands, ", ");
    return fmt::format("{}{}; see '{} --help'", problem, choice, usage::full_name(named, options_.program));
  }

  Options& options_;
  CLI::App app_{"Keeps Kubernetes node pools equal to an InputManifest in Git", "repool"};
  FlagSet program_{app_, nullptr};
};

}  // namespace

Command parse_flags(int argc, const char* const* argv, Options& options) {
  if (argc < 1) throw Error("the command line is empty");
  // kubectl runs a plugin, and its completion, by these names.
  const auto called = std::filesystem::path(argv[0]).filename();
  if (called == "kubectl-repool") options.program = "kubectl repool";
  const bool for_kubectl = called == "kubectl_complete-repool";
  // A half-typed line is not for the parser.
  if (for_kubectl || (argc > 1 && std::string_view(argv[1]) == "__complete")) {
    options.words.assign(argv + (for_kubectl ? 1 : 2), argv + argc);
    return complete_command;
  }
  return CommandLine(options).parse(argc, argv);
}

usage::Command describe_commands() {
  Options defaults;
  return CommandLine(defaults).describe();
}

}  // namespace repool::cli
