// Which clusters a run answers for.
#pragma once

#include <string>

#include "model/desired.hpp"
#include "model/record.hpp"

namespace repool::diff {

// The records of the source at this path ("." for the root). Other folders of a repository share its status
// branch, and their clusters must not read as gone from this one.
Recorded records_of_source(Recorded recorded, const Desired& desired, const std::string& source_path);

// Leaves out all but one cluster. Throws if neither knows of it.
void narrow_to(const std::string& cluster, Desired& desired, Recorded& recorded);

}  // namespace repool::diff
