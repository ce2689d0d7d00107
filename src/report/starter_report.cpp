#include "report/starter_report.hpp"

#include <nlohmann/json.hpp>

#include "status/shared_json.hpp"

namespace repool::report {

std::string starter_json(const std::string& folder, const std::vector<SourceFile>& files) {
  Json paths = Json::array();
  for (const auto& file : files) paths.push_back(file.path);
  return versioned_document({{"folder", folder}, {"files", paths}});
}

}  // namespace repool::report
