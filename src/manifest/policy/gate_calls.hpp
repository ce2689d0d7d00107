// The three kinds of call that a gate makes, and what their readers share. A check makes some of them too.
#pragma once

#include <optional>
#include <string>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/gate.hpp"

namespace repool::manifest {

// `start` and `finish` are actions; `until` and `settled` are conditions.
enum class CallUse { Action, Condition };

// `source` is the call as it was written.
HttpCall read_http_call(const Field& http, const YamlNode& source, CallUse use,
                        DiagnosticCollector& collector);
ObjectCall read_object_call(const Field& object, const YamlNode& source, CallUse use,
                            DiagnosticCollector& collector);

// Text that may have placeholders.
std::string read_call_text(const Field& field, DiagnosticCollector& collector);
// A body or a patch that is written as YAML, as JSON.
std::string read_call_json(const Field& field, const YamlNode& source, DiagnosticCollector& collector);
std::optional<FieldTest> read_field_test(const Field& field, DiagnosticCollector& collector);

void check_call_size(const Field& field, std::size_t bytes, DiagnosticCollector& collector);
// Reports that `path`, whose key is at `key`, holds a credential, and keeps its lines out of all diagnostics.
void refuse_call_credential(const std::string& path, const Position& key, const YamlNode& value,
                            DiagnosticCollector& collector);

}  // namespace repool::manifest
