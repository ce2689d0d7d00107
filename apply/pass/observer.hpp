// Asks the machines, their hosts, etcd and the cluster how they are.
#pragma once

#include <atomic>
#include <memory>

#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

struct ObservedCluster {
  ClusterObservation observation;
  std::shared_ptr<Cluster> api;  // Both are null if the cluster has none.
  std::shared_ptr<Etcd> etcd;
};

// The API is down while a task is at work on a control host, as when the only API server is upgraded.
class ApiRestarting : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

// For one cluster. No watch shows machines, hosts or etcd, and clouds ration their calls, so what they said
// is kept for a while. They are always asked together, so that a node's join is never seen before its member.
class Observer {
 public:
  explicit Observer(const Ports& ports) : ports_(ports) {}

  // Throws unless it has the whole picture.
  ObservedCluster observe(const ClusterContext& cluster_context);
  // To be called before a machine, a host or etcd is changed. Tasks may call it.
  void forget() { fresh_ = false; }
  // Even if the rest of the picture could not be had.
  const std::vector<Machine>& last_listed() const { return machines_; }
  const CloudSurvey& last_surveyed() const { return cloud_; }  // Empty if the providers did not answer.
  // After `observe`.
  HostInspector& inspector() const { return host_ports_->inspector; }
  Time expires() const { return expires_; }

 private:
  void measure_etcd(const std::string& cluster);
  Duration shelf_life() const;
  [[noreturn]] void explain_outage(const std::string& cluster, const Unavailable& error);

  Ports ports_;
  std::optional<HostPorts> host_ports_;
  std::vector<Machine> machines_;
  CloudSurvey cloud_;
  HostSurvey hosts_;
  std::shared_ptr<Etcd> etcd_;
  std::optional<EtcdView> etcd_view_;
  std::optional<AddonSurvey> addons_;
  Time expires_;
  std::atomic<bool> fresh_ = false;
};

}  // namespace repool::apply
