// Everything that the command line and the REPOOL_* variables can say.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "forge/forge.hpp"
#include "git/repository.hpp"
#include "kube/kubeconfig.hpp"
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
};

struct Options {
  Format format = Format::Text;
  bool verbose = false;
  bool detailed_exit_code = false;
  SourceOptions source;

  std::vector<std::string> paths;  // validate
  std::string path;                // plan
  std::string base;
  bool offline = false;
  bool comment = false;
  std::string merge_into;

  forge::Settings forge;  // plan, reconcile
  std::filesystem::path forge_token_file;

  secrets::Options secrets;  // plan, reconcile, kubeconfig
  std::filesystem::path ssh_key;
  std::filesystem::path ssh_config;

  std::string cluster;  // kubeconfig

  Duration timeout = 30min;  // reconcile
  Duration lease_ttl = 2min;
  bool commit_status = false;
  std::optional<std::filesystem::path> allowed_signers;
  std::filesystem::path backup_dir;
  std::vector<std::string> backup_recipients;

  std::vector<std::string> nodes;  // drain
  kube::KubeconfigChoice kubeconfig;
  DrainPolicy drain;
};

}  // namespace repool::cli
