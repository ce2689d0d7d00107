// A provider's module, as the root of each pool's workspace. For one thread at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "providers/opentofu/module_plan.hpp"
#include "providers/opentofu/record.hpp"
#include "providers/opentofu/tofu.hpp"

namespace repool::opentofu {

struct SavedPlan {
  ModulePlan content;
  MemoryFile file;
  Call apply;
};

class Module {
 public:
  explicit Module(const Options& options) : options_(options) {}

  // Fetches and initialises the module on first use.
  Tofu& tofu();
  // Both throw rather than report that all of a pool has vanished. `flags` are those of `tofu plan`.
  SavedPlan plan(const PoolEntry& pool, const StringMap& user_data,
                 const std::vector<std::string>& flags = {});
  // The pool with its Made machines as the cloud has them now. It takes no lock, and changes nothing.
  PoolEntry check(PoolEntry pool);
  ModuleState state(const PoolEntry& pool);

 private:
  Call call_for(const PoolEntry& pool, const std::string& verb, const StringMap& user_data) const;

  const Options& options_;
  std::unique_ptr<Tofu> tofu_;
};

// Takes over what is known.
void update_server(providers::Server& server, const Reported& reported);

}  // namespace repool::opentofu
