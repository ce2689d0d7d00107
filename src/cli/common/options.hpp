// Everything that the command line and the REPOOL_* variables can say.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/init/starter.hpp"
#include "forge/forge.hpp"
#include "git/repository.hpp"
#include "kube/kubeconfig/kubeconfig.hpp"
#include "model/policy.hpp"
#include "secrets/resolver.hpp"

namespace repool::cli {

enum class Exit { Fine = 0, Failed = 1, WorkRemains = 2, Refused = 3 };

enum class Format { Text, Json, Markdown };

struct SourceOptions {
  git::RemoteOptions remote;
  std::filesystem::path token_file;
  std::string ref;
  std::string path = ".";
  std::string cluster;
  std::filesystem::path sandbox;
  std::vector<std::string> move_from;  // plan, reconcile
};

// What is unset comes from --policy, or else is the default.
struct DrainOptions {
  std::optional<Duration> timeout;
  std::optional<Duration> unreachable_timeout;
  std::optional<Duration> broken_after;
  std::optional<Duration> job_timeout;
  std::optional<bool> allow_unmanaged_pods;
  bool ignore_schedule = false;
};

inline constexpr Duration usual_timeout = 30min;

struct Options {
  std::string program = "repool";  // As the user calls it.
  Format format = Format::Text;
  bool verbose = false;
  bool detailed_exit_code = false;
  SourceOptions source;

  std::vector<std::string> paths;  // validate
  std::string path;                // plan, init
  std::string base;
  bool offline = false;
  bool comment = false;
  std::string merge_into;

  forge::Settings forge;  // plan, reconcile
  std::filesystem::path forge_token_file;

  secrets::Options secrets;  // plan, preflight, reconcile, kubeconfig
  std::filesystem::path ssh_key;
  std::filesystem::path ssh_config;

  std::string cluster;  // kubeconfig

  std::optional<Duration> timeout;  // reconcile
  bool watch = false;
  Duration interval = 1min;
  std::string listen;
  std::filesystem::path metrics_file;
  Duration lease_ttl = 2min;
  bool commit_status = false;
  std::optional<std::filesystem::path> allowed_signers;
  std::filesystem::path backup_dir;
  std::vector<std::string> backup_recipients;

  std::optional<Version> to;  // preflight
  bool by_kubeconfig = false;

  std::vector<std::string> nodes;  // preflight, drain, lock, unlock
  kube::KubeconfigChoice kubeconfig;
  std::filesystem::path policy;

  DrainOptions drain;

  std::string reason;              // lock
  int limit = 20;                  // history
  starter::Choice starter;         // init
  std::vector<std::string> words;  // help, completion
};

}  // namespace repool::cli
