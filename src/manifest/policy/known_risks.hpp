// KnownRisks documents, and the files of them that policies name.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "manifest/validation/documents.hpp"
#include "manifest/validation/field.hpp"
#include "manifest/yaml/files.hpp"
#include "model/risk.hpp"

namespace repool::manifest {

// Nothing if not all of them could be read, which has been reported.
using KnownRiskList = std::optional<std::vector<KnownRisk>>;

// Those of one file, by name.
KnownRiskList read_known_risks(const std::vector<const YamlNode*>& documents, DiagnosticCollector& collector);

// Findings point into it, so it has to be there when they are made into diagnostics.
class KnownRiskFiles {
 public:
  // `inputs` are the files among which the policies are.
  KnownRiskFiles(const std::vector<SourceFile>& inputs, const NamedFileReader& read_named)
      : inputs_(inputs), read_named_(read_named) {}

  // For a policy's `knownRisks`. There are none if it is absent.
  KnownRiskList read(const Field& field, DiagnosticCollector& collector);
  // Checks the documents among the inputs that no policy has named, and warns that they have no effect.
  void check_unnamed(const Documents& documents, DiagnosticCollector& collector) const;
  const NamedFileReader& reader() const { return read_named_; }

 private:
  KnownRiskList parse(const SourceFile& file, const Field& field, DiagnosticCollector& collector);

  const std::vector<SourceFile>& inputs_;
  const NamedFileReader& read_named_;
  std::deque<Documents> parsed_;
  std::map<std::string, KnownRiskList> by_path_;
  bool all_found_ = true;
};

}  // namespace repool::manifest
