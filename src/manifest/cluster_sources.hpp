// Which files and lines are about which clusters.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "manifest/validation/diagnostic.hpp"
#include "model/desired.hpp"

namespace repool::manifest {

struct Documents;

struct Layout {
  // A manifest or its policy; or one cluster or pool in a manifest.
  struct Part {
    std::string file;
    int first_line = 0;
    int last_line = 0;
    bool is_document = false;
    std::set<std::string> clusters;
  };

  std::set<std::string> own_files;                    // Those that hold any document of ours.
  std::map<std::string, std::string> manifest_files;  // By cluster.
  std::map<std::string, std::set<std::string>>
      cluster_files;  // By cluster: those of its manifest and policy.
  std::vector<Part> parts;
  std::set<std::string> damaged_without_policy;  // As in Documents.
  // By file: the error that it is, should it turn out to have held a document of ours.
  std::map<std::string, Diagnostic> skipped;
};

// `desired` may be that of manifests with errors.
Layout layout_of(const Documents& documents, const Desired& desired);

// False only if the error is sure to be about other clusters. `before` is of a commit that was valid.
bool may_concern(const Diagnostic& error, const std::string& cluster, const Layout& now,
                 const Layout& before);

}  // namespace repool::manifest
