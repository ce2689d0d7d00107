// Servers that an OpenTofu module makes; docs/reference/module-contract.md has the contract.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "model/source_file.hpp"
#include "providers/provider.hpp"

namespace repool::opentofu {

struct Options {
  std::string cluster;
  CloudProvider provider;  // It is usable, and has a module.
  StringMap credentials;   // The keys of its Secret.
  // All files under a folder of the commit that is being applied, with paths from that folder.
  std::function<std::vector<SourceFile>(const std::string& folder)> read_folder;
  std::stop_token stop;
  // For how long `list` goes by the record of a pool before it has the module look at the cloud again.
  Duration recheck_after = 2min;
};

// Runs nothing yet. Every call of what it returns may run the module, so no plan may use it.
std::unique_ptr<providers::Provider> open_provider(Options options);

}  // namespace repool::opentofu
