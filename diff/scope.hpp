// Which clusters a run answers for.
#pragma once

#include <functional>
#include <string>

#include "diff/state/source_revision.hpp"
#include "model/desired.hpp"
#include "model/record.hpp"

namespace repool::diff {

// Leaves out the clusters that the manifests do not name, and that follow another branch or path. All
// branches and folders of a repository share its status branch; their clusters are not gone from this one,
// and not its to destroy.
void keep_to_source(const SourceRevision& source_revision, Desired& desired, Recorded& recorded);

void keep_clusters(const std::function<bool(const std::string&)>& keep, Desired& desired, Recorded& recorded);
// Leaves out all but one cluster. Throws if neither knows of it.
void narrow_to(const std::string& cluster, Desired& desired, Recorded& recorded);

}  // namespace repool::diff
