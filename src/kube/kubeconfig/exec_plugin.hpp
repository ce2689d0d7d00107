// A kubeconfig's credential plugin: a program that prints an ExecCredential.
#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace repool::kube {

struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> arguments;  // The first is the program.
  std::map<std::string, std::string> environment;
  std::string cluster_json;  // What it is told of the cluster; empty unless it asks.
  std::string install_hint;
};

struct ExecCredential {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  std::optional<Time> expires;
};

// Runs it with no terminal and no input. Throws Unavailable after `limit` or a stop. No error quotes its
// stdout.
ExecCredential run_exec_plugin(const ExecPlugin& plugin, Duration limit, const std::stop_token& stop);

}  // namespace repool::kube
