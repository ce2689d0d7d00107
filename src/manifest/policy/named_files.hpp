// The files and folders of the repository that a policy names.
#pragma once

#include <optional>
#include <string>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/files.hpp"

namespace repool::manifest {

enum class Named { File, FileOrFolder };

// What `field` names, from the folder of its policy. Nothing if that cannot be read, which is reported with
// `example` as a name to follow.
std::optional<SourceFile> read_named_path(const Field& field, Named kind, const NamedFileReader& read_named,
                                          const std::string& example, DiagnosticCollector& collector);

}  // namespace repool::manifest
