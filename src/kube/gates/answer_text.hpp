// Makes what a workload or a server said fit for the status, which is committed whenever it changes.
#pragma once

#include <string>
#include <string_view>

namespace repool::kube {

// Redacted and printable, with at most `longest` bytes of its beginning.
std::string excerpt(std::string_view text, std::size_t longest);
// Redacted and printable, in at most 200 bytes. It is the middle that goes, since a cause comes last.
std::string answer_line(std::string_view text);
// An error without what differs from one try to the next: the runtime's IDs, ports and libcurl's timing.
std::string without_passing_details(std::string_view error);

}  // namespace repool::kube
