// The watches behind apply::Cluster::workloads.
#pragma once

#include <list>
#include <utility>

#include "kube/client/informer.hpp"
#include "model/workload.hpp"

namespace repool::kube {

class WorkloadInformers {
 public:
  WorkloadInformers(Client& client, const std::function<void()>& on_change);

  Workloads read(const std::stop_token& stop) const;
  bool has_surging_pod(const std::stop_token& stop) const;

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
  Informer<Pod> pods_;
  Informer<Budget> budgets_;
  std::list<Informer<Controller>> controllers_;
  Informer<JobRetries> jobs_;
  Informer<Service> services_;
  Informer<std::pair<std::string, StringMap>> namespaces_;
  Informer<Refusal> refusals_;
  Informer<std::string> shared_claims_;  // Empty for any other claim.
  std::list<Informer<std::vector<Webhook>>> webhooks_;
};

}  // namespace repool::kube
