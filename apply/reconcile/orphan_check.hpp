// The servers of a cluster that has left the manifest, and to which no status leads.
#pragma once

#include <optional>
#include <string>

#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

// If allowDestroy names the cluster and the status knows nothing of it, asks the manifest's providers.
// Returns why the run must fail, if one has servers of it or cannot be asked. They are not destroyed, since
// only the status could tell that they are not those of another --path.
std::optional<std::string> find_unrecorded_servers(const Ports& ports, const ReconcileRequest& request,
                                                   const std::string& cluster, const ClusterRecord* stored);

}  // namespace repool::apply
