// Where an API server keeps the objects of a kind.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "kube/client/client.hpp"

namespace repool::kube {

struct ServedKind {
  std::string kind;
  std::string resource;  // "deployments"
  bool namespaced = false;
  std::string api_path;  // "/apis/apps/v1"

  // Of its objects in that namespace, which is ignored if the kind has none.
  std::string collection_path(const std::string& ns) const;
};

// Nothing if the cluster does not serve that version.
std::optional<std::vector<ServedKind>> discover_kinds(Client& client, const std::string& api_version,
                                                      const std::stop_token& stop);

}  // namespace repool::kube
