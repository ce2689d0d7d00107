// Reads the parts of a cluster that a preflight needs and that no watch shows.
#pragma once

#include <stop_token>

#include "kube/client/client.hpp"
#include "model/contents.hpp"

namespace repool::kube {

// It only GETs. What the server forbids is named in `unread`; any other failure throws.
ClusterObjects read_cluster_objects(Client& client, bool with_api_uses, const std::stop_token& stop);

// As in ClusterObjects.
std::vector<Controller> list_jobs(Client& client, ListOptions options);

}  // namespace repool::kube
