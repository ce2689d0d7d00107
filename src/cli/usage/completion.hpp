// Shell completion. The scripts know no command: at each Tab they ask the program, by `repool __complete`.
#pragma once

#include <string_view>

#include "cli/usage/usage.hpp"

namespace repool::usage {

inline constexpr const char* shells = "bash|fish|zsh";

// Throws for a shell that is not one of `shells`.
std::string_view completion_script(const std::string& shell);

// What the last of `words`, which follow the program's name, may become. The form is the one that kubectl
// asks of a plugin: lines of "WORD<tab>HELP", and then ":0" for files, ":16" for folders or ":4" for nothing
// more. After "--flag=" the words are its values alone.
std::string complete(const Command& program, const std::vector<std::string>& words);

}  // namespace repool::usage
