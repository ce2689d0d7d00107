// The rules of the addresses in a cluster's Settings. No message quotes a URL, since it may hold a password.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"
#include "model/desired.hpp"
#include "model/settings.hpp"

namespace repool::manifest {

InstallationProxy read_proxy(const Field& field, DiagnosticCollector& collector);
struct RepositoryKind {
  std::string usual_url;
  const char* placeholder;
  const char* example;
};
PackageRepository read_package_repository(const Field& field, const RepositoryKind& kind,
                                          DiagnosticCollector& collector);
// Warns if the repository's `url` names minor versions, but not the cluster's.
void check_package_minor(const Field& url, const ClusterSpec& cluster, DiagnosticCollector& collector);
std::string read_image_repository(const Field& field, DiagnosticCollector& collector);
// The `apiEndpoint` and `certSANs` of a policy's `spec`, for this cluster.
std::pair<std::string, std::vector<std::string>> read_api_names(const Field& spec, const std::string& cluster,
                                                                DiagnosticCollector& collector);

}  // namespace repool::manifest
