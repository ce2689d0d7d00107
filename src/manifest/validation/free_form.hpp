// The parts of a document that no schema describes, which are passed on to another program.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/yaml/tree.hpp"

namespace repool::manifest {

// Each scalar has the type that kubectl would give it. `path` names the node in messages.
nlohmann::json read_free_form(const YamlNode& node, const std::string& path, DiagnosticCollector& collector);
// On one line, with sorted keys.
std::string compact_json(const nlohmann::json& json);

}  // namespace repool::manifest
