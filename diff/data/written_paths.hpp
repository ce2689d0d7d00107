// What the status remembers of the folders that pods write to, since the files outlast the pods.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/node.hpp"
#include "model/workload.hpp"

namespace repool::diff {

// By node: each path that one of these pods writes to, with its workload or its volume. A volume that only
// one node admits is left out, since it says for itself where it is.
std::map<std::string, StringMap> find_written_paths(const std::vector<Node>& nodes,
                                                    const std::vector<Pod>& pods,
                                                    const std::vector<PersistentVolume>& volumes);

// Where they get many, a folder above them takes their place, with no workload.
void remember_written_paths(StringMap& known, const StringMap& seen);

}  // namespace repool::diff
