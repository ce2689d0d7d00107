// What is wrong with a manifest, where, and how to fix it.
#pragma once

#include <string>

namespace repool::manifest {

struct Diagnostic {
  enum Level { Error, Warning };
  Level level = Error;
  std::string file;
  int line = 0;    // From 1; 0 if it is about the whole file.
  int column = 0;  // From 1, in characters.
  std::string message;
  std::string hint;  // How to fix it.
  // The line, or the part of a long one around the column. Empty where it could hold a secret.
  std::string source_line;
  int source_line_column = 1;  // The column at which `source_line` starts.
  bool operator==(const Diagnostic&) const = default;
};

// "FILE:LINE:COLUMN", or the file alone.
inline std::string place_of(const Diagnostic& diagnostic) {
  if (diagnostic.line == 0) return diagnostic.file;
  return diagnostic.file + ":" + std::to_string(diagnostic.line) + ":" + std::to_string(diagnostic.column);
}

// "FILE:LINE:COLUMN: error: what is wrong", the source line with a caret, then the hint. Every line ends
// with a newline. The fields hold raw text; this makes it safe for a terminal.
std::string render(const Diagnostic& diagnostic, bool colour);

}  // namespace repool::manifest
