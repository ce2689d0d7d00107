#include "hosts/connection/file_search.hpp"

#include <fmt/format.h>

namespace repool::hosts {

std::vector<std::string> find_files(HostSet& host_set, const Machine& machine,
                                    const std::vector<std::string>& paths) {
  if (paths.empty()) return {};
  const auto member = host_set.member(machine);
  if (!member.answers()) throw Unavailable(member.state().problem);
  // A cloud's server has no claim until it is prepared.
  StringMap values{{"machine", member.probe.claim ? machine.id : ""},
                   {"count", std::to_string(paths.size())}};
  // A variable for each, and answers by number, since a path can hold any separator. The slash also keeps
  // `find` from taking a path for an option.
  for (std::size_t index = 0; index < paths.size(); ++index)
    values[fmt::format("path_{}", index)] = (paths[index].starts_with('/') ? "" : "/") + paths[index];
  auto answers = named_lines(host_set.host(member.endpoint)->read(make_script("find_files", values)));

  std::vector<std::string> found;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const auto answer = parse_file_search(answers[std::to_string(index)]);
    if (answer == DataDisk::Unknown) throw Unavailable("its answer is incomplete");
    if (answer == DataDisk::HasFiles) found.push_back(paths[index]);
  }
  return found;
}

}  // namespace repool::hosts
