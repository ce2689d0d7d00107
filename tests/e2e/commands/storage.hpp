// Volumes, and workloads that write to their nodes, on a real API server.
#pragma once

#include "tests/e2e/commands/user.hpp"

namespace repool::test {

// A node affinity for one value of a label, as part of a volume's spec.
std::string pinned_by(const std::string& key, const std::string& value);
// `spec` is YAML without braces. It returns once the volume is Available.
void add_volume(ClusterApi& api, const std::string& name, const std::string& spec);
// With a claim of the same name.
void add_bound_volume(ClusterApi& api, const std::string& name, const std::string& spec);
void await_volume(ClusterApi& api, const std::string& name, const std::string& phase);

struct DiskWriter {
  std::string kind = "Deployment";
  std::string name;
  std::string node;    // Empty: any.
  std::string volume;  // Its source, as in "hostPath: {path: /srv}".
  bool read_only = false;
};
// Its pods get the label app=NAME. It returns once one is Ready.
void add_writer(ClusterApi& api, const DiskWriter& writer);

// A Job or a CronJob, which so never has a pod.
void add_suspended_writer(ClusterApi& api, const DiskWriter& writer);

// A ConfigMap that says "safe", and a gate on this app that waits for that. `more` are further fields.
std::string add_open_gate(ClusterApi& api, const std::string& app, const std::string& more);

}  // namespace repool::test
