// A cluster's etcd: one member. It has an authority of its own and asks every client for a certificate, so
// that other users of this machine cannot get at it.
#pragma once

#include "sandbox/component.hpp"

namespace repool::sandbox {

class Etcd {
 public:
  // Writes its credentials into a new cluster's folder.
  static void create(const std::filesystem::path& folder);

  Etcd(const Runtime& runtime, const std::filesystem::path& folder);

  Component& process() { return process_; }
  // True if it had to move to another port, of which its clients must be told.
  bool start();
  bool listening() const;
  // How kube-apiserver reaches it.
  std::vector<std::string> api_server_arguments() const;

 private:
  const Runtime& runtime_;
  Component process_;
  int client_port_ = 0;
  int peer_port_ = 0;
};

}  // namespace repool::sandbox
