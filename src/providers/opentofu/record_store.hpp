// Keeps the Record in the backend, in a workspace beside those of the pools. That one has no provider and no
// resource, so it is quick to read and can be written ahead of an apply. May be used from several threads.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "providers/opentofu/record.hpp"
#include "providers/opentofu/tofu.hpp"

namespace repool::opentofu {

class RecordStore {
 public:
  explicit RecordStore(const Options& options);

  std::string workspace_for(const MachineIdentity& identity) const;

  // Throws if the backend has lost the record or the state of a pool, which must not read as "no machines".
  Record read();
  // Both change only this pool, and throw Unavailable if another run has changed it since it was read. `save`
  // returns it with its new revision.
  PoolEntry save(PoolEntry pool);
  // With its workspace, which tofu deletes only if it is empty and not locked.
  void remove(const PoolEntry& pool);

 private:
  Tofu& tofu();
  Record fetch();
  Record fetch_to_change(const PoolEntry& pool);
  std::string inconsistency(const Record& record, const std::set<std::string>& workspaces) const;
  void store(const Record& record);
  void delete_workspace(const std::string& workspace);

  const Options& options_;
  std::string workspace_;
  std::mutex mutex_;
  std::unique_ptr<Tofu> tofu_;
};

}  // namespace repool::opentofu
