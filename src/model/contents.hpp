// What is in a cluster, as far as a preflight reads it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/version.hpp"
#include "model/workload.hpp"

namespace repool {

// An API version that some release removes, and that is in use.
struct ApiUse {
  std::string api;                 // "flowcontrol.apiserver.k8s.io/v1beta3"
  std::string resource;            // "flowschemas"
  int removed_in_minor = 0;        // 32, for v1.32.
  bool requested = false;          // The API server has served it since it started.
  std::vector<std::string> users;  // From managedFields: "FlowSchema tenants, written by helm". Sorted.
  bool operator==(const ApiUse&) const = default;
};

// The API server that answered.
struct ServerFacts {
  std::optional<Version> version;
  std::optional<Time> certificate_expires;  // The first of those that it presents.
  std::vector<std::string> failed_checks;   // Those of /readyz, such as "etcd".
  bool operator==(const ServerFacts&) const = default;
};

// What changes slowly and is dear to read.
struct ClusterObjects {
  std::vector<PersistentVolume> volumes;  // By name.
  std::vector<ApiUse> api_uses;           // Empty unless they were asked for.
  ServerFacts server;
  // What the login may not read, each as "WHAT: WHY", as in "PersistentVolumes: list is forbidden".
  std::vector<std::string> unread;
  std::vector<Controller> jobs;  // The Jobs and CronJobs that have a hostPath.
  bool operator==(const ClusterObjects&) const = default;
};

struct Contents {
  Workloads workloads;
  ClusterObjects cluster_objects;
};

}  // namespace repool
