// Tests a field of a JSON value.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

#include "model/field_path.hpp"
#include "model/gate.hpp"
#include "model/placeholders.hpp"

namespace repool::kube {

struct FieldVerdict {
  bool holds = false;
  std::string text;  // Such as ".state is evicting_conns".
};

class FieldTester {
 public:
  // Throws if the path is malformed, or a placeholder cannot be filled.
  FieldTester(const FieldTest& test, const Placeholders& values);

  FieldVerdict test(const nlohmann::json& document) const;

 private:
  FieldVerdict test_value(const nlohmann::json& value) const;

  FieldTest test_;  // With its placeholders filled.
  std::vector<PathStep> steps_;
};

}  // namespace repool::kube
