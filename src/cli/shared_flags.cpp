#include "cli/shared_flags.hpp"

#include <CLI/CLI.hpp>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::cli {
namespace {

void group(const char* heading, std::initializer_list<CLI::Option*> options) {
  for (auto* option : options) option->group(heading);
}

}  // namespace

void add_output(FlagSet& flags, Options& options, const std::string& formats) {
  flags.choice("-o,--output", formats, "The result's format", [&options](const std::string& given) {
    options.format = given == "text" ? Format::Text : given == "json" ? Format::Json : Format::Markdown;
  });
}

void add_detailed_exit_code(FlagSet& flags, Options& options) {
  flags.flag("--detailed-exitcode", options.detailed_exit_code, "Exit with 2 if work remains");
}

void add_watch(FlagSet& flags, Options& options) {
  group("Unattended",
        {
            flags.flag("--watch", options.reconcile.watch, "Keep running, and follow Git and the clusters"),
            flags.duration("--interval", options.reconcile.interval,
                           "With --watch: how often to check Git and converged clusters"),
            flags.text("--listen", "HOST:PORT", options.reconcile.listen,
                       "Serve /metrics and /healthz here; :PORT is every address"),
            flags.text("--metrics-file", "FILE", options.reconcile.metrics_file,
                       "Write the metrics to this file, for node_exporter"),
        });
}

void add_source(FlagSet& flags, SourceOptions& source) {
  auto& remote = source.remote;
  group(
      "Source",
      {
          flags.text("--repo", "URL", remote.url,
                     "The Git repository: a path, or a file, HTTP(S) or SSH URL"),
          flags.text(
              "--ref", "REF", source.ref,
              "A branch, tag or commit (default: the remote's default branch, or a checkout's current one)"),
          flags.text("--path", "PATH", source.path,
                     "The manifests' file or folder in it (default: the root)"),
          flags.text("--cluster", "NAME", source.cluster, "Only this cluster"),
          flags.text("--sandbox", "DIR", source.sandbox, "Use this sandbox's machines, and its status"),
      });
  group("Git",
        {
            flags.text("--git-user", "NAME", remote.username, "The user name for HTTP(S)"),
            flags.text("--git-token-file", "FILE", source.token_file,
                       "The token for HTTP(S); or set REPOOL_GIT_TOKEN"),
            flags.text("--git-ca-file", "FILE", remote.ca_file,
                       "The CA certificates for HTTPS (default: the system's)"),
            flags.text("--git-ssh-key", "FILE", remote.ssh_key,
                       "The key for SSH (default: as ssh would choose)"),
            flags.text("--git-known-hosts", "FILE", remote.known_hosts,
                       "The host keys for SSH (default: ssh's own)"),
            flags.duration("--git-timeout", remote.timeout, "How long the remote may be silent"),
            flags.text("--cache-dir", "DIR", remote.cache_dir, "Where fetched objects are kept between runs"),
        });
}

void add_move(FlagSet& flags, SourceOptions& source) {
  const auto read = [&source](const std::string& given) {
    source.move_from = split(lower_case(given), ',');
    for (const auto& id : source.move_from) {
      if (id.size() < 7 || id.find_first_not_of("0123456789abcdef") != std::string::npos)
        throw Error("is not a commit ID of seven digits or more; the refusal names the one to give");
    }
  };
  group("Source",
        {flags.add("--move-from", "COMMIT",
                   "Allow another branch, path or history for the clusters whose applied commit is COMMIT",
                   read)});
}

void add_hosts(FlagSet& flags, Options& options) {
  auto& secrets = options.hosts.secrets;
  group("Hosts",
        {
            flags.text("--secrets", "DIR", secrets.folder, "Secrets, as DIR/NAME/KEY or as Secret documents"),
            flags.text("--age-identity", "FILE", secrets.age_identity,
                       "The key for secrets/NAME/KEY.age in the repository"),
            flags.text("--ssh-key", "FILE", options.hosts.ssh_key, "The private SSH key for cloud machines"),
            flags.text("--ssh-config", "FILE", options.hosts.ssh_config,
                       "The SSH configuration for hosts (default: ssh's own)"),
        });
}

void add_backups(FlagSet& flags, Options& options) {
  group("Hosts", {
                     flags.text("--backup-dir", "DIR", options.hosts.backup_dir,
                                "Copy etcd's snapshots and the PKI here, encrypted"),
                     flags.list("--backup-recipient", "KEY", options.hosts.backup_recipients,
                                "An age recipient; may be repeated (default: the host's SSH login key)"),
                 });
}

void add_forge(FlagSet& flags, Options& options) {
  auto& forge = options.forge;
  group("Forge (default: as the CI's variables say)",
        {
            flags.text("--forge", "github|gitlab|gitea|forgejo", forge.kind, "The kind of Git service"),
            flags.text("--forge-url", "URL", forge.api_url, "The URL of its API, or of its home page"),
            flags.text("--forge-project", "NAME", forge.project, "OWNER/NAME, or GitLab's path or ID"),
            flags.text("--forge-token-file", "FILE", options.forge_token_file,
                       "The file with its token; or set REPOOL_FORGE_TOKEN"),
        });
}

void add_kubeconfig(FlagSet& flags, Options& options, const char* heading) {
  group(heading, {
                     flags.text("--kubeconfig", "FILE", options.any_cluster.kubeconfig.file,
                                "Default: KUBECONFIG, ~/.kube/config, in-cluster"),
                     flags.text("--context", "NAME", options.any_cluster.kubeconfig.context,
                                "Default: the current context"),
                 });
}

void add_policy(FlagSet& flags, Options& options, const char* heading, const char* help) {
  // An empty name, as from an unset shell variable, must not switch the gates off.
  const auto read = [&options](const std::string& given) {
    if (given.empty()) throw Error("is not the name of a file");
    options.any_cluster.policy = given;
  };
  group(heading, {flags.add("--policy", "FILE", help, read)});
}

}  // namespace repool::cli
