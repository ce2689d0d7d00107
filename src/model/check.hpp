// Checks: how a cluster's own monitoring says whether a rollout may go on.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/gate.hpp"

namespace repool {

// An instant query. It holds if there is a result, and every sample is within the bounds.
struct PrometheusCheck {
  HttpCall server;  // Its path or URL is what comes before /api.
  std::string query;
  std::optional<double> at_least;
  std::optional<double> at_most;
  bool operator==(const PrometheusCheck&) const = default;
};

// It holds if no alert fires that is neither silenced nor inhibited.
struct AlertmanagerCheck {
  HttpCall server;
  std::vector<std::string> matchers;                              // As amtool takes them.
  std::vector<std::string> ignored{"InfoInhibitor", "Watchdog"};  // Alerts' names.
  Duration min_uptime = 2min;  // Alertmanager keeps no alerts over a restart.
  bool operator==(const AlertmanagerCheck&) const = default;
};

struct Check {
  std::string name;
  std::variant<PrometheusCheck, AlertmanagerCheck, HttpCall, ObjectCall> what;
  std::string ns;       // Of its Service, its Secret and its objects.
  std::string service;  // If set, a call's port is this Service's, and one of its Ready pods is asked.
  Duration timeout = 10s;
  bool operator==(const Check&) const = default;
};

struct CheckResult {
  std::string name;
  GateAnswer answer;
};

}  // namespace repool
