// The scripts in scripts/, made ready to run on a host.
#pragma once

#include <string>

#include "model/node_metadata.hpp"

namespace repool::hosts {

struct Script {
  std::string name;
  // For bash's stdin. It runs only once all of it has arrived, and `values` are in it as quoted variables.
  std::string text;
};

Script make_script(const std::string& name, const StringMap& values = {});
// The script reads `input`, which may be any bytes, from descriptor 3.
Script with_input(Script script, std::string_view input);
// As a file that stays on the host.
std::string make_tool(const std::string& name);

// How a script is told yes or no.
inline std::string shell_flag(bool value) { return value ? "yes" : ""; }

// The last lines of what a failed program wrote, as one, with secrets hidden.
std::string telling_end(const std::string& output);

}  // namespace repool::hosts
