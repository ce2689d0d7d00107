// A passage as JSON text. A run of any later version must be able to read it: add fields, and raise
// `passage_format` if an older version would go wrong by ignoring one.
#pragma once

#include <string>

#include "model/gate.hpp"

namespace repool::kube {

constexpr int passage_format = 1;

// Both leave out the resource version.
std::string passage_text(const Passage& passage);
// Throws Error with what is wrong.
Passage passage_from(const std::string& text);

}  // namespace repool::kube
