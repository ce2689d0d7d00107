// The rules of a RolloutPolicy's files and packages.
#pragma once

#include <string>
#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/files.hpp"
#include "model/settings.hpp"

namespace repool::manifest {

// As Settings::files and Settings::extra_packages.
std::vector<HostFile> read_host_files(const Field& list, const NamedFileReader& read_named,
                                      DiagnosticCollector& collector);
std::vector<std::string> read_extra_packages(const Field& list, DiagnosticCollector& collector);

}  // namespace repool::manifest
