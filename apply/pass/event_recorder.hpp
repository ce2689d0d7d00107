// Decides which Events one run writes on Nodes: one for each change, and one for each wait, not each pass.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "apply/ports/cluster.hpp"
#include "model/wait.hpp"

namespace repool::apply {

// Tasks may call it from their own threads.
class EventRecorder {
 public:
  EventRecorder() = default;
  // Earlier runs have told of these waits.
  EventRecorder(const std::vector<Wait>& told, Time now);

  // `reason` is one of `event_reasons`. That a node is drained is told once for each drain.
  void tell(Cluster& api, const Node& node, const std::string& reason, const std::string& message, Time now);
  // Of those that are new, and either need a person or have lasted.
  void tell_waits(Cluster& api, const std::vector<Node>& nodes, const std::vector<Wait>& waits, Time now);
  // False while a wait has yet to last long enough.
  bool has_told_all();

 private:
  struct WaitPeriod {
    Time began;
    Time last_seen;
    bool told = false;
  };
  struct Allowance {
    Time ends;
    int spent = 0;
  };

  void post(Cluster& api, const Node& node, const std::string& reason, const std::string& message, Time now);

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, WaitPeriod> periods_;  // By node and wait reason.
  std::map<std::string, Allowance> allowances_;                        // By node.
  std::set<std::string> drained_;
};

}  // namespace repool::apply
