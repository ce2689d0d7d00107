// Finds our documents among whatever YAML and JSON the files hold.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "manifest/validation/diagnostic_collector.hpp"
#include "manifest/yaml/tree.hpp"
#include "model/source_file.hpp"

namespace repool::manifest {

// The names of a Secret and of its keys. Its values are never read.
struct SecretOutline {
  std::string name;
  std::string name_space;
  std::set<std::string> keys;
};

// A file that gave no document, though nothing in it shows that it was meant to.
struct SkippedFile {
  enum class Cause { NoContent, Unparsable, NoDocument };
  Cause cause = Cause::NoContent;
  Position where;
  std::string message;
};

struct Documents {
  std::vector<const YamlNode*> manifests;
  std::vector<const YamlNode*> policies;
  std::vector<const YamlNode*> template_references;
  std::vector<const YamlNode*> known_risks;
  std::vector<SecretOutline> secrets;
  // False if something that may be ours could not be read. That has been reported as an error.
  bool complete = true;
  std::vector<SkippedFile> skipped;
  std::set<std::string> damaged_without_policy;  // Files that cannot be parsed, and show no sign of a policy.

  // What the nodes and their positions point into.
  std::deque<Source> sources;
  std::deque<YamlFile> trees;
};

// Adds the documents of one file. Whatever may have been meant as ours is either added or an error, since
// passing it over could read as "delete". Other files give no diagnostic.
void collect_documents(const SourceFile& file, Documents& documents, DiagnosticCollector& collector);
// For when the document that is wanted was not found: says which files could not be read.
void report_skipped(Documents& documents, DiagnosticCollector& collector);

}  // namespace repool::manifest
