#include "cli/command_table.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>

#include "cli/common/log_format.hpp"
#include "cli/init/starter.hpp"
#include "cli/shared_flags.hpp"
#include "cli/usage/completion.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::cli {
namespace {

constexpr const char* with_markdown = "text|json|markdown";

FlagSet& define(FlagSet& parent, Options& options, const char* name, Command run, const char* summary) {
  auto& flags = parent.command(name, run, summary);
  flags.flag("-v,--verbose", options.verbose, "Log details too");
  flags.choice("--log-format", "text|json", "The format of all that goes to stderr", set_log_format);
  return flags;
}

void define_init(FlagSet& program, Options& options) {
  auto& init = define(program, options, "init", init_command, "Write a starter manifest, policy and CI job");
  init.details("It overwrites nothing, and writes either all of its files or none.");
  init.example("A cluster at Hetzner, with GitHub's workflows", "init infra");
  init.example("Your own servers, in a GitLab checkout", "init . --machines static --ci gitlab");
  auto& choice = options.init.starter;
  init.text("DIR", "", options.init.path, "The repository's folder, new or not (default: this one)");
  init.text("--cluster", "NAME", choice.cluster, "The cluster's name (default: " + choice.cluster + ")");
  init.choice("--machines", starter::machine_kinds,
              "Where the machines come from (default: " + choice.machines + ")",
              [&choice](const std::string& given) { choice.machines = given; });
  init.choice("--ci", starter::ci_kinds, "Whose CI jobs to write (default: " + choice.ci + ")",
              [&choice](const std::string& given) { choice.ci = given; });
  add_output(init, options);
}

void define_validate(FlagSet& program, Options& options) {
  auto& validate = define(program, options, "validate", validate_command,
                          "Check manifests against the schema and the rules");
  validate.example("Check every manifest and policy below this folder", "validate .");
  validate.arguments("PATH", options.validate.paths, "Files or folders")->required();
  add_output(validate, options);
}

void define_plan(FlagSet& program, Options& options) {
  auto& plan = define(program, options, "plan", plan_command, "Show what would change, and change nothing");
  plan.example("Compare two files, with no cluster", "plan after.yaml --base before.yaml");
  plan.example("Compare the last commit with the live clusters", "plan --repo . --secrets ~/secrets");
  plan.example("In CI, comment the plan on the pull request", "plan --repo . --comment");
  plan.text("PATH", "", options.plan.path, "A file or folder to plan offline, instead of --repo");
  plan.text("--base", "PATH", options.plan.base, "What PATH is compared with (default: nothing)");
  plan.flag("--offline", options.plan.offline,
            "With --repo: use only the recorded status, and contact no cluster");
  plan.flag("--check-hosts", options.plan.check_hosts,
            "Log in to the commit's new static hosts even if it is on another branch or in a clone");
  plan.flag("--comment", options.plan.comment,
            "Plan the pull request, comment on it and set a commit status");
  plan.add("--pull-request", "NUMBER", "Plan this pull request, as merged with its base",
           [&options](const std::string& given) {
             options.forge.pull_request = parse_count(given).value_or(0);
             if (options.forge.pull_request == 0) throw Error("is not the number of a pull request");
           });
  plan.text("--merge-into", "BRANCH", options.plan.merge_into, "Plan --ref as merged into this branch");
  add_output(plan, options, with_markdown);
  add_detailed_exit_code(plan, options);
  add_source(plan, options.source);
  add_move(plan, options.source);
  add_hosts(plan, options);
  add_forge(plan, options);
}

Version read_target_version(const std::string& given) {
  const auto version = parse_version(std::ranges::count(given, '.') == 1 ? given + ".0" : given);
  if (!version || version->major != 1) throw Error("is not a Kubernetes version such as 1.34.3 or 1.34");
  return *version;
}

void define_preflight(FlagSet& program, Options& options) {
  auto& preflight = define(program, options, "preflight", preflight_command,
                           "Find what would stop a rollout, and change nothing");
  preflight.example("Check the last commit's plan", "preflight --repo . --secrets ~/secrets");
  preflight.example("Check an upgrade of any cluster", "preflight --context staging --to 1.35");
  preflight.example("See whether two nodes can be removed", "preflight --drain worker-3 worker-4");
  preflight.add("--to", "VERSION", "Check an upgrade to this version, one minor release at a time",
                [&options](const std::string& given) { options.preflight.to = read_target_version(given); });
  add_output(preflight, options, with_markdown);
  add_kubeconfig(preflight, options, any_cluster_heading);
  add_policy(preflight, options, any_cluster_heading,
             "A RolloutPolicy, for its accepted and known risks, gates and drain settings");
  preflight
      .list("--drain", "NODE", options.any_cluster.nodes,
            "Check the removal of these nodes (default: check a drain of each node in turn)")
      ->allow_extra_args()
      ->delimiter(',')
      ->group(any_cluster_heading);
  add_source(preflight, options.source);
  add_hosts(preflight, options);
}

void add_lease_and_signers(FlagSet& flags, Options& options) {
  flags.duration("--lease-ttl", options.reconcile.lease_ttl, "How long the lease of a killed run lasts");
  // An empty name, as from an unset shell variable, must not switch the check off.
  const auto* signers =
      flags.add("--allowed-signers", "FILE", "Apply only commits that one of these keys has signed",
                [&options](const std::string& given) {
                  if (given.empty()) throw Error("is not the name of a file");
                  options.reconcile.allowed_signers = given;
                });
  flags.read_even_if_empty(signers);
}

void define_reconcile(FlagSet& program, Options& options) {
  auto& reconcile = define(program, options, "reconcile", reconcile_command,
                           "Make the clusters equal to the manifests in Git");
  reconcile.details(
      "It works until they have converged or --timeout is over, and then records their status.");
  reconcile.example("Try the last commit in a sandbox", "reconcile --repo . --sandbox /tmp/try");
  reconcile.example("Apply it to real machines",
                    "reconcile --repo URL --secrets ~/secrets --ssh-key ~/.ssh/nodes");
  reconcile.example("Keep running, and serve metrics",
                    "reconcile --repo URL --watch --listen 127.0.0.1:9464");
  reconcile.duration("--timeout", options.reconcile.timeout, usual_timeout,
                     "The longest run time; with --watch, unlimited unless given");
  add_lease_and_signers(reconcile, options);
  reconcile.flag("--commit-status", options.reconcile.commit_status,
                 "Set the outcome as a status of the commit on the forge");
  add_output(reconcile, options);
  add_detailed_exit_code(reconcile, options);
  add_watch(reconcile, options);
  add_source(reconcile, options.source);
  add_move(reconcile, options.source);
  add_hosts(reconcile, options);
  add_backups(reconcile, options);
  add_forge(reconcile, options);
}

void define_status(FlagSet& program, Options& options) {
  auto& status = define(program, options, "status", status_command, "Show the recorded status");
  status.example("See each cluster's status, and what it waits for", "status --repo .");
  status.example("Exit with 2 unless prod has converged",
                 "status --repo . --cluster prod --detailed-exitcode");
  add_output(status, options, with_markdown);
  add_detailed_exit_code(status, options);
  add_source(status, options.source);
}

void define_approve(FlagSet& program, Options& options) {
  auto& approve = define(program, options, "approve", approve_command, "Let a rollout go on past its canary");
  approve.details("It writes to the status branch, and the next reconcile goes on.");
  approve.example("After the soak", "approve prod --repo .");
  approve.example("After a halt for which the commit was not to blame", "approve prod --repo . --retry");
  approve.text("CLUSTER", "", options.approve.cluster, "The cluster's name")->required();
  approve.text("--by", "NAME", options.approve.by, "Who approves, for the status (default: the local user)");
  approve.flag("--retry", options.approve.retry, "Begin the canary of a halted rollout again");
  add_output(approve, options);
  add_source(approve, options.source);
}

void define_history(FlagSet& program, Options& options) {
  auto& history =
      define(program, options, "history", history_command, "List what was done, from the status branch");
  history.example("The last five entries of one cluster", "history --repo . --cluster prod --limit 5");
  history.add("-n,--limit", "NUMBER",
              "The most entries to show; 0 for all (default " + std::to_string(options.history.limit) + ")",
              [&options](const std::string& given) {
                const auto limit = parse_count(given);
                if (!limit) throw Error("is not a number of entries");
                options.history.limit = *limit;
              });
  add_output(history, options);
  add_source(history, options.source);
}

void define_kubeconfig(FlagSet& program, Options& options) {
  auto& kubeconfig =
      define(program, options, "kubeconfig", kubeconfig_command, "Print a cluster's kubeconfig");
  kubeconfig.details(
      "It holds a credential, an administrator's unless --user is given, so keep it where only you can read "
      "it.");
  kubeconfig.example("From a control host", "kubeconfig prod --repo . --secrets ~/secrets");
  kubeconfig.example("From a sandbox", "kubeconfig prod --sandbox /tmp/try");
  kubeconfig.text("CLUSTER", "", options.kubeconfig.cluster, "The cluster's name")->required();
  kubeconfig.example("For a colleague",
                     "kubeconfig prod --repo . --secrets ~/secrets --user ada --group dev");
  // An empty name, as from an unset shell variable, must not give the administrator's login.
  kubeconfig.read_even_if_empty(
      kubeconfig.text("--user", "NAME", options.kubeconfig.user,
                      "Issue a certificate for this user, who has only the rights that RBAC gives"));
  kubeconfig.list("--group", "NAME", options.kubeconfig.groups, "A group of that user; may be repeated");
  kubeconfig.duration("--ttl", options.kubeconfig.ttl, usual_login_ttl,
                      "How long that certificate is valid, from 1m to 720h");
  add_source(kubeconfig, options.source);
  add_hosts(kubeconfig, options);
}

void define_ssh(FlagSet& program, Options& options) {
  auto& ssh = define(program, options, "ssh", ssh_command, "Log in to a node's host, or run a command there");
  ssh.details(
      "It uses the address, user and host key in the status, and exits with the command's exit code.");
  ssh.example("Open a shell", "ssh prod-web-a9521a-1 --repo . --secrets ~/secrets");
  ssh.example("Read the log since the last boot",
              "ssh prod-web-a9521a-1 --repo . --secrets ~/secrets -- journalctl -b");
  ssh.text("NODE", "", options.ssh.node, "The node's name")->required();
  ssh.arguments("COMMAND", options.ssh.command,
                "After --: a program and its arguments (default: a login shell)");
  add_source(ssh, options.source);
  add_hosts(ssh, options);
}

void define_backup(FlagSet& program, Options& options) {
  auto& backup =
      define(program, options, "backup", backup_command, "Take a snapshot of a cluster's etcd now");
  backup.details("It prints where the backup is. It is safe beside a running reconcile.");
  backup.example("Keep an encrypted copy here",
                 "backup prod --repo . --secrets ~/secrets --backup-dir ~/backups");
  backup.text("CLUSTER", "", options.backup.cluster, "The cluster's name")->required();
  add_source(backup, options.source);
  add_hosts(backup, options);
  add_backups(backup, options);
}

void define_restore(FlagSet& program, Options& options) {
  auto& restore = define(program, options, "restore", restore_command,
                         "Restore a backup on a new host, after all control hosts are lost");
  restore.details(
      "It starts the control plane on one control host of the manifest; run reconcile afterwards. It refuses "
      "while a former control host may still run. If it is interrupted, run it again.");
  restore.example("From a backup for the hosts' SSH key",
                  "restore prod prod.tar.age --repo URL --secrets ~/secrets");
  auto& given = options.restore;
  restore.text("CLUSTER", "", given.cluster, "The cluster's name")->required();
  restore.text("ARCHIVE", "", given.archive, "A file from --backup-dir, encrypted or not")->required();
  restore.text("--backup-identity", "FILE", given.identity,
               "The key that decrypts it (default: the control hosts' SSH login keys)");
  restore.list("--reinstalled", "HOST", given.reinstalled,
               "Accept this control host's new SSH host key; may be repeated");
  restore.text("--taken-on", "NODE", given.taken_on,
               "Confirm that this node, on which the backup was taken, was one of the cluster's");
  restore.duration("--timeout", options.reconcile.timeout, usual_timeout,
                   "How long to wait for the lease, and for a new server");
  add_lease_and_signers(restore, options);
  add_source(restore, options.source);
  add_hosts(restore, options);
}

void define_drain(FlagSet& program, Options& options) {
  auto& drain = define(program, options, "drain", drain_command,
                       "Cordon and drain nodes of any cluster, respecting their locks");
  drain.details(
      "It returns once the nodes are empty and the replicas that it moved are Ready. The cordons stay.");
  drain.example("Drain a node of the current context", "drain worker-3");
  drain.example("Let a database's gate say when to evict", "drain db-1 --context prod --policy policy.yaml");
  auto& given = options.drain;
  const DrainPolicy usual;
  drain.arguments("NODE", options.any_cluster.nodes,
                  "The nodes' names. Without any, finish the gates of --policy that have started");
  add_kubeconfig(drain, options);
  add_policy(drain, options, plain_heading, "A RolloutPolicy, for its gates and drain settings");
  drain.duration("--timeout", given.timeout, usual.timeout,
                 "The longest run time; after it, say what blocks the drain and exit with 1");
  drain.duration("--unreachable-timeout", given.unreachable_timeout, usual.unreachable_timeout,
                 "How long a pod stuck on an unreachable node blocks");
  drain.duration("--broken-after", given.broken_after, usual.broken_after,
                 "How long a replica that was down before the drain delays the others' evictions");
  drain.duration("--job-timeout", given.job_timeout, usual.job_timeout,
                 "How long to wait for a job that cannot be retried");
  drain.flag("--allow-unmanaged-pods", given.allow_unmanaged_pods, "Evict pods that have no controller");
  drain.flag("--no-surge", given.no_surge, "Evict a Deployment's pod before its replacement has started");
  drain.flag("--ignore-schedule", given.ignore_schedule,
             "Drain although the policy is suspended, or outside its windows");
  add_output(drain, options);
}

void define_locking(FlagSet& program, Options& options) {
  auto& lock =
      define(program, options, "lock", lock_command, "Keep repool from disrupting nodes, and say why");
  lock.example("Keep a node until it is unlocked", "lock prod-db-1 --reason 'the primary is here'");
  lock.text("--reason", "TEXT", options.lock.reason, "Required; shown wherever a rollout waits for the node");
  auto& unlock = define(program, options, "unlock", unlock_command, "Release locked nodes");
  unlock.example("Let the rollout go on", "unlock prod-db-1");
  for (auto* flags : {&lock, &unlock}) {
    flags->arguments("NODE", options.any_cluster.nodes, "The nodes' names")->required();
    add_kubeconfig(*flags, options);
    add_output(*flags, options);
  }
}

void define_sandbox(FlagSet& program, Options& options) {
  auto& sandbox =
      program.command("sandbox", nullptr, "Run real control planes with simulated machines on this host");
  sandbox.details(
      "It runs any manifest with no root, cloud account or container engine, and reads no secret.");
  sandbox.example("Start one", "sandbox up /tmp/try");
  sandbox.example("Build a repository's clusters in it", "reconcile --repo . --sandbox /tmp/try");

  auto& setup =
      sandbox.command("setup", sandbox_setup_command, "Install its etcd and Kubernetes, and kubectl");
  setup.details(
      "Unless they are there already, it puts them in repool's cache, where the sandbox finds them. They "
      "come from conda-forge if micromamba, mamba or conda is on PATH, and else from their own releases.");
  setup.example("Once, before the first sandbox", "sandbox setup");

  const auto define_action = [&](const char* name, Command run, const char* summary) -> FlagSet& {
    auto& action = define(sandbox, options, name, run, summary);
    action.text("DIR", "", options.source.sandbox, "The sandbox's folder")->required();
    return action;
  };
  define_action("up", sandbox_up_command, "Start it, in the background")
      .example("Start one, or resume it after a reboot", "sandbox up /tmp/try");
  define_action("down", sandbox_down_command, "Stop it, and delete its clusters and machines")
      .example("End it", "sandbox down /tmp/try");
  auto& machines = define_action("machines", sandbox_machines_command, "List its machines");
  machines.example("List them for a script", "sandbox machines /tmp/try -o json");
  add_output(machines, options);
  define_action("serve", sandbox_serve_command, "Be its supervisor").hide();
}

void define_usage_commands(FlagSet& program, Options& options) {
  auto& completion = program.command("completion", completion_command, "Print a shell's completion script");
  completion.details("The package installs these by itself.");
  completion.example("For bash, with bash-completion",
                     "completion bash > ~/.local/share/bash-completion/completions/repool");
  completion.example("For fish", "completion fish > ~/.config/fish/completions/repool.fish");
  completion
      .choice("SHELL", usage::shells, "bash, fish or zsh",
              [&options](const std::string& given) { options.words = {given}; })
      ->required();

  program.command("version", version_command, "Print the version").example("For a bug report", "version");
  auto& help = program.command("help", help_command, "Print a command's help");
  help.example("The same as sandbox up --help", "help sandbox up");
  help.arguments("COMMAND", options.words, "Its name");
  program.command("manual", manual_command, "Print the man page, in roff").hide();
}

}  // namespace

void define_commands(FlagSet& program, Options& options) {
  program.details(
      "A flag that is not given is read from its variable: --lease-ttl from REPOOL_LEASE_TTL. Durations are "
      "written 90s or 1h30m. Exit codes: 0 success, 1 error, 2 work remains (with "
      "--detailed-exitcode), 3 refused.");
  program.example("Start a repository; it prints the next steps", "init infra");
  program.example("See what its last commit would change", "plan --repo infra");
  program.example("Drain a node of any cluster", "drain worker-3");
  for (const auto definition :
       {define_init, define_validate, define_plan, define_preflight, define_reconcile, define_status,
        define_approve, define_history, define_kubeconfig, define_ssh, define_backup, define_restore,
        define_drain, define_locking, define_sandbox, define_usage_commands}) {
    definition(program, options);
  }
}

}  // namespace repool::cli
