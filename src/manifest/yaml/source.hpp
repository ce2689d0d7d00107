// The text of a file and places in it.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace repool::manifest {

struct Source {
  std::string path;
  std::string text;  // UTF-8, with every line ended by '\n'.
  // The first and last line of each part that no diagnostic may show, since it could hold a secret.
  std::vector<std::pair<int, int>> hidden_lines;
};

// Where a value is that no file has, such as that of a missing key.
inline const Source no_source;

struct Position {
  const Source* source = &no_source;
  std::size_t offset = 0;  // In bytes.
  int line = 0;            // From 1; 0 stands for the whole file.
};

// Why a file cannot be read as YAML or JSON. It quotes none of the file's text.
struct Unreadable : std::runtime_error {
  Unreadable(const Position& where, const std::string& message, std::string how_to_fix)
      : std::runtime_error(message), position(where), hint(std::move(how_to_fix)) {}
  Position position;
  std::string hint;
};

}  // namespace repool::manifest
