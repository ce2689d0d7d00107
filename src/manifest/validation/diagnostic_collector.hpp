// Collects errors and warnings, and turns them into Diagnostics.
#pragma once

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "manifest/validation/diagnostic.hpp"
#include "manifest/yaml/source.hpp"

namespace repool::manifest {

// The sources that its positions point into have to outlive it.
class DiagnosticCollector {
 public:
  void add(Diagnostic::Level level, const Position& where, std::string message, std::string hint);
  void error(const Position& where, std::string message, std::string hint) {
    add(Diagnostic::Error, where, std::move(message), std::move(hint));
  }
  void warn(const Position& where, std::string message, std::string hint) {
    add(Diagnostic::Warning, where, std::move(message), std::move(hint));
  }

  // No diagnostic will show these lines.
  void hide(const Position& from, int last_line) { hidden_[from.source].emplace_back(from.line, last_line); }

  bool has_errors() const { return kept_[Diagnostic::Error] > 0; }
  // Further errors are only counted, so they are not worth much work.
  bool full() const { return kept_[Diagnostic::Error] >= most_of_a_level; }

  std::vector<Diagnostic> diagnostics() const;

 private:
  static constexpr std::size_t most_of_a_level = 100;
  struct Finding {
    Diagnostic::Level level;
    Position where;
    std::string hint;
  };

  // By path, offset and message.
  std::map<std::tuple<std::string, std::size_t, std::string>, Finding> collector_;
  std::map<const Source*, std::vector<std::pair<int, int>>> hidden_;
  std::array<std::size_t, 2> kept_{};
  std::array<std::size_t, 2> left_out_{};
};

// "line 12", or "other.yaml:12" if it is not in the file of `seen_from`.
std::string describe(const Position& place, const Position& seen_from);

}  // namespace repool::manifest
