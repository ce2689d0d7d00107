// Workloads that must not go down together, since they serve one Service or have one owner.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "apply/drain/replicas.hpp"

namespace repool::apply {

struct Relation {
  std::string name;  // "Service shop/web"
  std::set<const ReplicaGroup*> groups;
  int available = 0;  // Pods.
};

// It refers to its arguments.
class RelatedWorkloads {
 public:
  RelatedWorkloads(const Workloads& workloads, const Replicas& replicas, const DrainMemory& memory);

  // Those that tie the replica to another workload.
  std::vector<const Relation*> of(const Pod& pod);

 private:
  const Relation& behind(const Service& service);

  const Workloads& workloads_;
  const Replicas& replicas_;
  const DrainMemory& memory_;
  std::map<std::string, Relation> by_owner_;
  std::map<const Service*, Relation> by_service_;
};

}  // namespace repool::apply
