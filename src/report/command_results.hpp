// The results of `validate`, `drain` and `sandbox machines`.
#pragma once

#include <string>
#include <vector>

#include "manifest/validation/diagnostic.hpp"
#include "model/gate.hpp"
#include "model/machine.hpp"
#include "model/wait.hpp"
#include "report/style.hpp"

namespace repool::report {

std::string validation_json(const std::vector<manifest::Diagnostic>& diagnostics);

std::string drain_text(const std::vector<std::string>& drained, const std::vector<Wait>& waits,
                       const std::vector<GateRecord>& gates, Style style);
std::string drain_json(const std::vector<std::string>& drained, const std::vector<Wait>& waits,
                       const std::vector<GateRecord>& gates);

std::string machines_text(const std::vector<Machine>& machines);
std::string machines_json(const std::vector<Machine>& machines);

}  // namespace repool::report
