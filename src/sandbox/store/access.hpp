// Where a sandbox cluster's API is, and its administrator's login.
#pragma once

#include <string>

#include "kube/kubeconfig/kubeconfig.hpp"

namespace repool::sandbox {

struct Access {
  std::string cluster;
  std::string authority;  // PEM.
  std::string token;
  int port = 0;
  bool operator==(const Access&) const = default;
};

kube::Connection connection_of(const Access& access);
std::string kubeconfig_of(const Access& access);

}  // namespace repool::sandbox
