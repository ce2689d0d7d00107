// Finds the workload that a pod belongs to.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/workload.hpp"

namespace repool::diff {

// It refers to the controllers.
class ControllerIndex {
 public:
  explicit ControllerIndex(const std::vector<Controller>& controllers);
  const Controller* find(std::string_view uid) const;
  // A Deployment, or a custom resource that works like one, rather than its ReplicaSets.
  const Owner& top_owner(const Owner& owner) const;
  // A Deployment rather than its ReplicaSet. Null unless it is of a kind that Workloads holds.
  const Controller* controller_of(const Pod& pod) const;

 private:
  std::unordered_map<std::string_view, const Controller*> by_uid_;
};

// "Deployment shop/web"
std::string workload_name(const Controller& controller);
// By the pod's owner, if `controller` is null; "Pod shop/debug" for one that has none.
std::string workload_name(const Pod& pod, const Controller* controller);

}  // namespace repool::diff
