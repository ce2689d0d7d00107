// Notes what pods write to their nodes, so that it is still known when the pods are gone.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "apply/pass/pass.hpp"
#include "model/observed.hpp"
#include "model/record.hpp"

namespace repool::apply {

class DataRecorder {
 public:
  // Adds the written paths to the record's nodes. Pods are dear to list, so it reads them only now and then,
  // and when a node goes down.
  void update(Cluster& api, const ClusterObservation& observation, ClusterRecord& record);

  // The nodes that have worked, are down, and lack the annotations about their pods.
  std::vector<std::string> unmarked(const std::vector<Node>& nodes) const;
  void mark(Pass& pass, const std::vector<std::string>& nodes) const;

 private:
  struct SeenNode {
    std::string uid;  // A replacement has the same name.
    std::vector<Pod> pods;
    StringMap written_paths;
  };

  void read(Cluster& api, const ClusterObservation& observation);
  const SeenNode* find(const Node& node) const;

  std::map<std::string, SeenNode> seen_;
  std::set<std::string> down_;
  Time expires_;
};

}  // namespace repool::apply
