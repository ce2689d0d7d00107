// The latest form of each object of a watched collection, by "NAMESPACE/NAME", or "/NAME".
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "kube/client/watch.hpp"
#include "sandbox/kubelet/pod_sync.hpp"

namespace repool::sandbox {

struct CachedObjects {
  std::shared_ptr<const nlohmann::json> object;  // Null if there is none.
  // Lasts as long as the UID does. Only the job for this object may touch it.
  std::shared_ptr<PodMemory> memory;
};

class Informer {
 public:
  // `before` is null for a new object.
  using OnChange =
      std::function<void(const std::string& key, const nlohmann::json* before, const nlohmann::json& after)>;

  // For the one watch that feeds it.
  kube::WatchHandlers handlers(OnChange on_change);

  CachedObjects find(const std::string& key) const;
  std::vector<std::string> keys_where(const std::function<bool(const nlohmann::json&)>& matches) const;

 private:
  void store(const nlohmann::json& object);

  mutable std::mutex mutex_;
  std::map<std::string, CachedObjects> objects_;
  std::set<std::string> listed_;
  OnChange on_change_;
};

}  // namespace repool::sandbox
