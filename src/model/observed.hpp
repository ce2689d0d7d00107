// What the machines and the clusters said when they were asked.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/addon.hpp"
#include "model/check.hpp"
#include "model/cloud.hpp"
#include "model/contents.hpp"
#include "model/etcd.hpp"
#include "model/host.hpp"
#include "model/machine.hpp"
#include "model/node.hpp"
#include "model/wait.hpp"

namespace repool {

struct ClusterObservation {
  Time at;  // By the cluster's clock, if it has an API.
  std::vector<Machine> machines;
  bool has_api = false;  // False until its first control node is initialised.
  std::vector<Node> nodes;
  std::map<std::string, Wait> pinned;  // By name: the nodes on which a fresh observation has found data.
  HostSurvey hosts;
  std::optional<EtcdView> etcd;  // Nothing if it was not asked.
  CloudSurvey cloud;
  std::optional<Contents> contents;                // Nothing if they were not read, so no preflight is made.
  bool assumed = false;                            // It only repeats a record, so `at` is not the time.
  AddonSurvey addons;                              // Empty unless the policy or the record has one.
  std::optional<std::vector<CheckResult>> checks;  // Nothing if they were not asked, as by a dry run.
};

// Where the machines of a plan would be.
enum class Target {
  Unknown,  // A plan of files alone.
  Sandbox,
  Real,
};

struct Observed {
  Target target = Target::Unknown;
  // A cluster that is not here was not asked, and is taken to be as its record says.
  std::map<std::string, ClusterObservation> clusters;
  std::map<std::string, CloudSurvey> clouds;  // Of such clusters, if their providers at least were asked.
};

}  // namespace repool
