// Template revisions, each in one spelling, since a new revision replaces a provider's nodes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/validation/field.hpp"

namespace repool::manifest {

struct Templates {
  // "v0.12.0" in the stock repository, "host/path@v0.12.0" in another, the reference's name if its document
  // is not at hand, and empty for the stock templates at no named revision.
  std::string revision;
  std::string custom_repository;  // "host/path". Empty for the stock one, and where it is not known.
};

class TemplateReferences {
 public:
  void add(const Field& document, DiagnosticCollector& collector);

  Templates of(const Field& provider, const std::string& manifest_namespace,
               DiagnosticCollector& collector) const;

 private:
  struct Reference {
    std::string name_space;
    Templates templates;
    Position position;
  };
  std::map<std::string, std::vector<Reference>> by_name_;
};

}  // namespace repool::manifest
