// Checks documents against the JSON Schemas in schema/, which are compiled in.
#pragma once

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/tree.hpp"

namespace repool::manifest {

enum class SchemaName { InputManifest, TemplateGitReference, RolloutPolicy, KnownRisks };

Field check_schema(const YamlNode& document, SchemaName name, DiagnosticCollector& collector);

}  // namespace repool::manifest
