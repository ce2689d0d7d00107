// Finds out where a cluster is and how to log in, as kubectl would.
#pragma once

#include <filesystem>
#include <string>

#include "support/http.hpp"

namespace repool::kube {

struct Connection {
  std::string server;
  http::Options transport;
  std::string token;
};

struct KubeconfigChoice {
  std::filesystem::path
      file;             // Empty: the KUBECONFIG list, else ~/.kube/config, else the pod's service account.
  std::string context;  // Empty: current-context.
};

Connection load_kubeconfig(const KubeconfigChoice& choice);

}  // namespace repool::kube
