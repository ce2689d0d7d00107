// Reads InputManifests and RolloutPolicies: YAML or JSON -> schema -> rules -> Desired.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "manifest/cluster_sources.hpp"
#include "manifest/validation/diagnostic.hpp"
#include "manifest/yaml/files.hpp"
#include "model/desired.hpp"
#include "model/source_file.hpp"

namespace repool::manifest {

struct Loaded {
  std::optional<Desired> desired;  // Only if there is no error.
  std::vector<Diagnostic>
      diagnostics;                // By file and position. If there are very many, the last counts the rest.
  bool has_manifest = false;      // Valid or not; or a file that may hold one could not be read.
  bool only_companions = false;   // It has policies or template references, but no manifest for them.
  bool only_known_risks = false;  // It has KnownRisks documents, and no other of ours.
  std::set<std::string>
      secret_names;  // Of the Secret documents among the files, whose values are never read.
  Layout layout;
  Desired despite_errors;  // If there is no `desired`: what could be read. See `leaves_alone`.
};

// Makes it an error for any of these files to be empty or unreadable: they held our documents before, and
// passing one over would take a policy away with no word.
void require_documents_in(const std::set<std::string>& files, Loaded& loaded);
// Whether `now` gives the cluster the same spec as `before`, which is valid, and has no error that may be
// about it.
bool leaves_alone(const std::string& cluster, const Loaded& now, const Loaded& before);

// Bad input gives diagnostics, never an exception. `where` names the input as a whole, as in "no
// InputManifest found". `read_named` gets the files that policies name; without it, to name one is an error.
Loaded load(const std::vector<SourceFile>& files, const std::string& where,
            const NamedFileReader& read_named = {});
// The same for a file or a folder on disk. Throws if there is no such path.
Loaded load_path(const std::filesystem::path& path);

struct LoadedPolicy {
  std::optional<Policy> policy;  // Only if there is no error.
  std::vector<Diagnostic> diagnostics;
};

// The one RolloutPolicy in a file or a folder, with its known risks. It needs no InputManifest, and other
// documents are passed over. None, or several, is an error. Throws if there is no such path.
LoadedPolicy load_policy(const std::filesystem::path& path);

struct LoadedRisks {
  std::optional<std::size_t> count;  // Only if there is no error.
  std::vector<Diagnostic> diagnostics;
};

// For files that are `only_known_risks`, which `load` refuses for their lack of a manifest.
LoadedRisks check_known_risks(const std::vector<SourceFile>& files);

}  // namespace repool::manifest
