// The watches behind apply::Cluster::workloads.
#pragma once

#include <list>
#include <utility>

#include "kube/client/informer.hpp"
#include "model/workload.hpp"

namespace repool::kube {

class WorkloadViews {
 public:
  WorkloadViews(Client& client, const std::function<void()>& on_change);

  Workloads read(const std::stop_token& stop) const;

 private:
  // A StatefulSet or a DaemonSet tells only in an Event that its pod was refused.
  struct Refusal {
    std::string kind;
    std::string controller_uid;
    std::string cause;
    Time at;
    bool operator==(const Refusal&) const = default;
  };
  struct JobRetries {
    std::string uid;
    bool survives_evictions = true;
    bool operator==(const JobRetries&) const = default;
  };

  void add_refusals(std::vector<Refusal> refusals, Workloads& workloads) const;

  Client& client_;
  View<Pod> pods_;
  View<Budget> budgets_;
  std::list<View<Controller>> controllers_;
  View<JobRetries> jobs_;
  View<KubeService> services_;
  View<std::pair<std::string, StringMap>> namespaces_;
  View<Refusal> refusals_;
  std::list<View<std::vector<Webhook>>> webhooks_;
};

}  // namespace repool::kube
