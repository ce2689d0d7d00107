// Kubernetes approves no kubelet's serving certificate, since it cannot know whose the addresses are.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <stop_token>
#include <string>
#include <vector>

#include "kube/client/client.hpp"

namespace repool::hosts {

// What a node's certificate may name. None of it comes from the node.
struct KubeletNames {
  std::string node;
  std::vector<std::string> addresses;
};

// Whether this CertificateSigningRequest is undecided, comes from that node, and names nothing else.
bool is_own_serving_request(const nlohmann::json& request, const KubeletNames& names);

// The undecided requests of one moment.
class ServingRequests {
 public:
  ServingRequests(kube::Client& client, std::stop_token stop);
  ~ServingRequests();

  bool has_own(const KubeletNames& names) const;
  void approve_own(const KubeletNames& names);

 private:
  kube::Client& client_;
  std::stop_token stop_;
  std::vector<nlohmann::json> requests_;
};

}  // namespace repool::hosts
