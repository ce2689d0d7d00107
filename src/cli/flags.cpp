#include "cli/flags.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "model/error.hpp"

namespace repool::cli {
namespace {

// --lease-ttl is also REPOOL_LEASE_TTL.
CLI::Option* with_variable(CLI::Option* option) {
  std::string name = "REPOOL_" + option->get_lnames().front();
  std::ranges::transform(name, name.begin(),
                         [](unsigned char letter) { return letter == '-' ? '_' : std::toupper(letter); });
  return option->envname(name);
}

// One command's flags.
class Flags {
 public:
  Flags(CLI::App& parent, const char* name, const char* summary)
      : app_(*parent.add_subcommand(name, summary)) {}

  CLI::App& app() { return app_; }

  CLI::Option* flag(const char* name, bool& value, const char* help) {
    return with_variable(app_.add_flag(name, value, help));
  }

  // Taken as it is: CLI11's own conversion of a path would stop at a space.
  template <typename Text>
  CLI::Option* text(const char* name, const char* kind, Text& value, const char* help) {
    auto* option = app_.add_option_function<std::string>(
        name, [&value](const std::string& given) { value = given; }, help);
    return name[0] == '-' ? with_variable(option->type_name(kind)) : option->type_name("");
  }

  CLI::Option* duration(const char* name, Duration& value, const char* help) {
    const auto read = [name, &value](const std::string& given) {
      const auto parsed = parse_duration(given);
      if (!parsed)
        throw CLI::ValidationError(name, fmt::format("'{}' is not a duration such as 90s or 1h30m", given));
      value = *parsed;
    };
    return with_variable(app_.add_option_function<std::string>(
                                 name, read, fmt::format("{} (default {})", help, format_duration(value)))
                             ->type_name("DURATION"));
  }

  void output(Options& options, std::vector<std::string> formats = {"text", "json"}) {
    const auto kinds = fmt::format("{}", fmt::join(formats, "|"));
    const auto read = [&options, formats = std::move(formats), kinds](const std::string& given) {
      if (std::ranges::count(formats, given) == 0) {
        throw CLI::ValidationError("--output", fmt::format("'{}' is not one of {}", given, kinds));
      }
      options.format = given == "text" ? Format::Text : given == "json" ? Format::Json : Format::Markdown;
    };
    with_variable(
        app_.add_option_function<std::string>("-o,--output", read, "The result's format")->type_name(kinds));
  }

  void detailed_exit_code(Options& options) {
    flag("--detailed-exitcode", options.detailed_exit_code, "Exit with 2 if work remains");
  }

  void source(SourceOptions& source) {
    auto& remote = source.remote;
    for (auto* option : {
             text("--repo", "URL", remote.url, "The Git repository: a path, or a file, HTTP(S) or SSH URL"),
             text("--ref", "REF", source.ref,
                  "A branch, tag or commit (default: the remote's default branch)"),
             text("--path", "PATH", source.path, "The manifests' file or folder in it (default: the root)"),
             text("--cluster", "NAME", source.cluster, "Only this cluster"),
             text("--sandbox", "DIR", source.sandbox, "Use this sandbox's machines, and its status"),
         }) {
      option->group("Source");
    }
    for (auto* option : {
             text("--git-user", "NAME", remote.username, "The user name for HTTP(S)"),
             text("--git-token-file", "FILE", source.token_file,
                  "The token for HTTP(S); or set REPOOL_GIT_TOKEN"),
             text("--git-ca-file", "FILE", remote.ca_file,
                  "The authorities for HTTPS (default: the system's)"),
             text("--git-ssh-key", "FILE", remote.ssh_key, "The key for SSH (default: as ssh would choose)"),
             text("--git-known-hosts", "FILE", remote.known_hosts,
                  "The host keys for SSH (default: ssh's own)"),
             duration("--git-timeout", remote.timeout, "How long the remote may be silent"),
             text("--cache-dir", "DIR", remote.cache_dir, "Where fetched objects are kept between runs"),
         }) {
      option->group("Git");
    }
  }

 private:
  CLI::App& app_;
};

class CommandLine {
 public:
  explicit CommandLine(Options& options) : options_(options) {
    app_.set_version_flag("--version", "repool " REPOOL_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Exit codes: 0 fine, 1 could not do it, 2 work remains (with --detailed-exitcode), 3 refused.");
    add_file_commands();
    add_source_commands();
    add_drain();
    add_sandbox();
  }

  Command parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return nullptr;
    } catch (const CLI::ParseError& error) {
      throw Error(fmt::format("{}; see '{} --help'", error.what(), invoked_name()));
    }
    if (chosen_ == nullptr) throw Error(fmt::format("a command is needed; see '{} --help'", invoked_name()));
    return chosen_;
  }

 private:
  Flags add(CLI::App& parent, const char* name, Command command, const char* summary) {
    Flags flags(parent, name, summary);
    flags.app().callback([this, command] { chosen_ = command; });
    flags.flag("-v,--verbose", options_.verbose, "Log details too");
    return flags;
  }

  std::string invoked_name() const {
    std::string name = "repool";
    for (const auto* app = &app_; !app->get_subcommands().empty(); name += " " + app->get_name()) {
      app = app->get_subcommands().front();
    }
    return name;
  }

  void add_file_commands() {
    auto validate =
        add(app_, "validate", validate_command, "Check manifests against the schema and the rules");
    validate.app().add_option("PATH", options_.paths, "Files or folders")->required()->type_name("");
    validate.output(options_);

    auto plan = add(app_, "plan", plan_command, "Show what would change, and change nothing");
    plan.text("PATH", "", options_.path, "A file or folder to plan offline, instead of --repo");
    plan.text("--base", "PATH", options_.base, "What PATH is compared with (default: nothing)");
    plan.flag("--offline", options_.offline, "With --repo: go by the status alone, and ask no cluster");
    plan.output(options_);
    plan.detailed_exit_code(options_);
    plan.source(options_.source);
  }

  void add_source_commands() {
    auto reconcile =
        add(app_, "reconcile", reconcile_command, "Make the clusters equal to the manifests in Git");
    reconcile.duration("--timeout", options_.timeout, "When to record what it waits for, and exit");
    reconcile.duration("--lease-ttl", options_.lease_ttl, "How long the lease of a killed run lasts");
    reconcile.output(options_);
    reconcile.detailed_exit_code(options_);
    reconcile.source(options_.source);

    auto status = add(app_, "status", status_command, "Show the recorded status");
    status.output(options_, {"text", "json", "markdown"});
    status.detailed_exit_code(options_);
    status.source(options_.source);

    auto kubeconfig = add(app_, "kubeconfig", kubeconfig_command, "Print a cluster's kubeconfig");
    kubeconfig.text("CLUSTER", "", options_.cluster, "The cluster's name")->required();
    kubeconfig.source(options_.source);
  }

  void add_drain() {
    auto drain =
        add(app_, "drain", drain_command, "Cordon and drain nodes of any cluster, minding their locks");
    drain.app().add_option("NODE", options_.nodes, "The nodes' names")->required()->type_name("");
    drain.text("--kubeconfig", "FILE", options_.kubeconfig.file,
               "Default: KUBECONFIG, ~/.kube/config, in-cluster");
    drain.text("--context", "NAME", options_.kubeconfig.context, "Default: the current context");
    drain.duration("--timeout", options_.drain.timeout, "When to say what holds the drain, and exit with 1");
    drain.duration("--unreachable-timeout", options_.drain.unreachable_timeout,
                   "How long a pod stuck on an unreachable node blocks");
    drain.flag("--allow-unmanaged-pods", options_.drain.allow_unmanaged_pods,
               "Evict pods that have no controller");
    drain.output(options_);
  }

  void add_sandbox() {
    auto& sandbox =
        *app_.add_subcommand("sandbox", "Run real control planes with stand-in machines on this host");
    sandbox.require_subcommand(0, 1);
    const auto add_action = [&](const char* name, Command command, const char* summary) {
      auto flags = add(sandbox, name, command, summary);
      flags.text("DIR", "", options_.source.sandbox, "The sandbox's folder")->required();
      return flags;
    };
    add_action("up", sandbox_up_command, "Start it, in the background");
    add_action("down", sandbox_down_command, "Stop it, and delete its clusters and machines");
    add_action("machines", sandbox_machines_command, "List its machines").output(options_);
    add_action("serve", sandbox_serve_command, "Be its supervisor").app().group("");
  }

  Options& options_;
  CLI::App app_{"Keeps Kubernetes node pools equal to an InputManifest in Git.", "repool"};
  Command chosen_ = nullptr;
};

}  // namespace

Command parse_flags(int argc, const char* const* argv, Options& options) {
  return CommandLine(options).parse(argc, argv);
}

}  // namespace repool::cli
