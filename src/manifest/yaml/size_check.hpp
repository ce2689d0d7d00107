// A quick look at a large file, for what yaml-cpp would take seconds to reach.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace repool::manifest {

struct Excess {
  enum class Of { Depth, Values };
  Of what = Of::Depth;
  std::size_t offset = 0;
};

// Where the text goes past the limit of nested brackets or of values. It leaves out comments, strings and
// whatever it is unsure of, so the parser still has to count.
std::optional<Excess> find_excess(std::string_view text);

}  // namespace repool::manifest
