// The files of the status branch.
#pragma once

#include <string>
#include <string_view>

#include "model/record.hpp"

namespace repool::report {

// Equal records give equal bytes. Throws for one that `decode_record` would refuse.
std::string encode_record(const ClusterRecord& record);
// Throws, naming `file`, if it is damaged or of a newer format.
ClusterRecord decode_record(std::string_view content, const std::string& file);

}  // namespace repool::report
