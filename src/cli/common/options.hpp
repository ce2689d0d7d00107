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

// `ssh` passes on any other code too.
enum class Exit : int { Fine = 0, Failed = 1, WorkRemains = 2, Refused = 3 };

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
  bool no_surge = false;
  bool ignore_schedule = false;
};

inline constexpr Duration usual_timeout = 30min;
inline constexpr Duration usual_login_ttl = 8h;

struct HostOptions {
  secrets::Options secrets;
  std::filesystem::path ssh_key;
  std::filesystem::path ssh_config;
  std::filesystem::path backup_dir;
  std::vector<std::string> backup_recipients;
};

// For a cluster that a kubeconfig leads to.
struct AnyClusterOptions {
  kube::KubeconfigChoice kubeconfig;
  std::filesystem::path policy;
  std::vector<std::string> nodes;
};

struct InitOptions {
  std::string path;
  starter::Choice starter;
};

struct PlanOptions {
  std::string path;
  std::string base;
  bool offline = false;
  bool check_hosts = false;
  bool comment = false;
  std::string merge_into;
};

struct PreflightOptions {
  std::optional<Version> to;
  bool by_kubeconfig = false;
};

struct ReconcileOptions {
  std::optional<Duration> timeout;
  bool watch = false;
  Duration interval = 1min;
  std::string listen;
  std::filesystem::path metrics_file;
  Duration lease_ttl = 2min;
  bool commit_status = false;
  std::optional<std::filesystem::path> allowed_signers;
};

struct RestoreOptions {
  std::string cluster;
  std::filesystem::path archive;
  std::filesystem::path identity;
  std::vector<std::string> reinstalled;
  std::string taken_on;
};

struct Options {
  std::string program = "repool";  // As the user calls it.
  Format format = Format::Text;
  bool verbose = false;
  bool detailed_exit_code = false;

  // Groups of flags that several commands take.
  SourceOptions source;
  HostOptions hosts;
  forge::Settings forge;
  std::filesystem::path forge_token_file;
  AnyClusterOptions any_cluster;

  // Each command's own.
  InitOptions init;
  PlanOptions plan;
  PreflightOptions preflight;
  ReconcileOptions reconcile;
  RestoreOptions restore;
  DrainOptions drain;
  struct {
    std::vector<std::string> paths;
  } validate;
  struct {
    std::string cluster;
    std::optional<std::string> user;
    std::vector<std::string> groups;
    std::optional<Duration> ttl;
  } kubeconfig;
  struct {
    std::string node;
    std::vector<std::string> command;
  } ssh;
  struct {
    std::string cluster;
  } backup;
  struct {
    std::string cluster;
    std::string by;
    bool retry = false;
  } approve;
  struct {
    std::string reason;
  } lock;
  struct {
    int limit = 20;
  } history;
  std::vector<std::string> words;  // Of help and completion.
};

}  // namespace repool::cli
