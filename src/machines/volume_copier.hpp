// The VolumeCopier port: rsync between two hosts, over the mesh.
#pragma once

#include <memory>

#include "apply/ports/volumes.hpp"
#include "hosts/connection/host_set.hpp"

namespace repool::hosts {

// It refers to the hosts.
std::unique_ptr<apply::VolumeCopier> open_volume_copier(HostSet& host_set);

}  // namespace repool::hosts
