// The Kubernetes objects in an add-on's files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/source_file.hpp"

namespace repool::manifest {

// Both throw Error with the file and the line. It quotes no value, since a file may hold a Secret.
class AddonObjects {
 public:
  void read(const SourceFile& file);
  std::size_t size() const { return by_stage_.size(); }
  // As JSON: namespaces and definitions first, since the others need them, and webhooks last.
  std::vector<std::string> in_order() const;

 private:
  std::multimap<int, std::string> by_stage_;
  std::map<std::string, std::string> places_;  // By the object's identity.
};

// A file of Helm values, in UTF-8.
std::string read_values_file(const SourceFile& file);

}  // namespace repool::manifest
