// Our readers of outside input, as functions of any bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace repool::fuzz {

using Seeds = std::vector<std::string>;

struct Reader {
  std::string_view name;
  // Whether it accepted the input. It may refuse with an Error too; any other exception is a fault.
  bool (*read)(std::string_view input);
  // Inputs that it accepts.
  Seeds (*seeds)();
};

const std::vector<Reader>& readers();
// Takes an Error for a refusal.
bool accepts(const Reader& reader, std::string_view input);

}  // namespace repool::fuzz
