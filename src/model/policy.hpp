// A RolloutPolicy. The defaults are what holds without one.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/canary.hpp"
#include "model/check.hpp"
#include "model/firewall.hpp"
#include "model/gate.hpp"
#include "model/notification.hpp"
#include "model/risk.hpp"
#include "model/time.hpp"
#include "model/volume_rule.hpp"
#include "model/window.hpp"

namespace repool {

enum class OnDrainTimeout { Wait, DeleteNode };

struct DrainPolicy {
  Duration timeout = 30min;
  OnDrainTimeout on_timeout = OnDrainTimeout::Wait;
  bool allow_unmanaged_pods = false;
  // How long past its grace period a terminating pod blocks on an unreachable node.
  Duration unreachable_timeout = 5min;
  // How long a replica has to have been down to count as broken rather than as starting.
  Duration broken_after = 15s;
  std::optional<Duration>
      job_timeout;  // How long a drain waits for a pod that must finish. Unset: until it does.
  bool surge = true;
  // From a node's exclusion from load balancers to its stop, in a cluster that has any.
  Duration load_balancer_delay = 30s;
  bool operator==(const DrainPolicy&) const = default;
};

// How far the repair of a dead node may go, farthest first.
enum class Repairs { Replace, Restart, None };

struct Policy {
  int max_unavailable = 1;
  std::optional<Duration> min_ready;  // Unset: 10 s, and none in the sandbox.
  Duration dead_after = 10min;
  bool force = false;
  std::set<std::string> accept_risks;  // Each a risk's name, or as `acceptance_entry` makes it.
  DrainPolicy drain;
  bool upgrade_in_place = false;  // Dynamic compute pools keep their machines in a version upgrade.
  std::string reboot_token;       // A node that has not been booted under it is rebooted, unless it is empty.
  bool checks_only = false;       // The mode Preflight.
  std::vector<Gate> gates;        // By name.
  std::vector<KnownRisk> known_risks;
  bool suspended = false;
  Windows windows;  // None: a node may be disrupted at any time.
  Repairs repairs = Repairs::Replace;
  std::optional<Duration> backup_interval;  // Unset: etcd is backed up only before it is changed.
  std::optional<Duration> max_node_age;     // Unset: no machine is replaced for its age.
  FirewallSources firewall;
  std::vector<VolumeRule> local_volumes;  // The first that selects a claim counts.
  int max_unavailable_percent = 0;  // Of the wanted compute nodes. If set, `max_unavailable` is not used.
  std::vector<Check> checks;        // By name.
  std::optional<CanaryPolicy> canary;
  std::vector<NotificationWebhook> notifications;
  bool operator==(const Policy&) const = default;

  int most_unavailable(int compute_nodes) const {
    return max_unavailable_percent == 0 ? max_unavailable
                                        : std::max(compute_nodes * max_unavailable_percent / 100, 1);
  }
};

}  // namespace repool
