// Looks for files on a host. The call is that of ports/hosts.hpp.
#pragma once

#include "hosts/connection/host_set.hpp"

namespace repool::hosts {

// A path that is not absolute is taken from the root, as the kubelet would take it.
std::vector<std::string> find_files(HostSet& host_set, const Machine& machine,
                                    const std::vector<std::string>& paths);

}  // namespace repool::hosts
