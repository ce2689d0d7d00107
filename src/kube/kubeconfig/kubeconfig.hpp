// Finds out where a cluster is and how to log in, as kubectl would.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kube/kubeconfig/exec_plugin.hpp"
#include "support/http/client.hpp"

namespace repool::kube {

// The login is the first of `token_file`, `token`, `basic_login` and `exec` that is set. It is sent only to
// an https server.
struct Connection {
  std::string server;
  http::Options transport;
  std::string token;
  std::filesystem::path token_file;  // Read for every call, since it rotates.
  std::string basic_login;           // "user:password"
  std::optional<ExecPlugin> exec;
  std::vector<std::string> impersonation;  // Headers, as "Impersonate-User: name".
};

struct KubeconfigChoice {
  std::filesystem::path
      file;             // Empty: the KUBECONFIG list, else ~/.kube/config, else the pod's service account.
  std::string context;  // Empty: current-context.
  std::filesystem::path service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// It runs no plugin and makes no call. An error names the file and the field, and never quotes a credential.
Connection load_kubeconfig(const KubeconfigChoice& choice);

}  // namespace repool::kube
