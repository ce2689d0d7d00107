// A value of a document that has been through its schema: typed, with its place and its name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "manifest/yaml/source.hpp"

namespace repool::manifest {

// Only a Valid field has a value, so rules can run on a document with errors and add no noise: they act on
// what is valid, and complain only of what is absent.
struct Field {
  enum class State { Absent, Valid, Faulty };  // Faulty has been reported.
  State state = State::Absent;
  std::string key;
  std::string path;  // As messages name it: "nodePools.dynamic[web].count".
  Position position;
  Position key_position;  // For a list item, the same as `position`.

  std::string text;  // As it was written.
  int number = 0;
  bool flag = false;
  std::vector<Field> children;  // A list's in order, a map's by key.

  explicit operator bool() const { return state == State::Valid; }
  bool absent() const { return state == State::Absent; }
  bool faulty() const { return state == State::Faulty; }

  // A map's child. Below a faulty field, everything is faulty.
  const Field& operator[](std::string_view name) const;
};

}  // namespace repool::manifest
