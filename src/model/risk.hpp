// What people should know before a plan is applied, and what refuses it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/version.hpp"

namespace repool {

enum class Severity { Blocker, Warning };

// Why a blocker has become a warning.
enum class Waiver {
  None,
  Accepted,  // `acceptRisks` names it.
  Forced,
  Awaited,  // The rollout is under way, or its nodes are locked, so it is waited for.
};

struct Risk {
  std::string name;
  Severity severity = Severity::Blocker;
  std::string message;               // It names the objects, and holds no figure that changes by itself.
  std::string remedy;                // How to fix it, unless the message says so.
  std::vector<std::string> objects;  // As "Deployment shop/web" or "Node a". Sorted.
  std::vector<std::string> nodes;    // Those whose drain it concerns. Sorted.
  std::string version;  // The upgrade edge that it concerns, as in ConditionalUpdate; else empty.
  Waiver waiver = Waiver::None;
  bool operator==(const Risk&) const = default;
};

// By name, or by force.
inline bool is_accepted(const Risk& risk) {
  return risk.waiver == Waiver::Accepted || risk.waiver == Waiver::Forced;
}

// A version on the way to the target, and the risks of going there from the one before.
struct ConditionalUpdate {
  std::string version;  // "v1.34.3"; or "v1.33", for a minor release that is only passed through.
  std::vector<std::string> risk_names;
  bool operator==(const ConditionalUpdate&) const = default;
};

struct Acceptance {
  std::string risk;
  bool forced = false;  // By `force`, and not by name.
  std::string commit;   // The first that was applied with it, and that commit's author.
  std::string author;
  bool operator==(const Acceptance&) const = default;
};

// From `lowest`, up to but without `below`.
struct VersionRange {
  std::optional<Version> lowest;
  std::optional<Version> below;
  bool operator==(const VersionRange&) const = default;
};

// From the file that the policy names.
struct KnownRisk {
  std::string name;
  Severity severity = Severity::Blocker;
  VersionRange to;
  VersionRange from;
  std::string message;
  std::string remedy;
  std::string url;
  bool operator==(const KnownRisk&) const = default;
};

namespace risk_names {
// Blockers that `acceptRisks` and `force` can accept, as they can a known risk.
inline constexpr const char* last_compute_node = "LastComputeNode";
inline constexpr const char* local_data_loss = "LocalDataLoss";
inline constexpr const char* budget_never_allows = "BudgetNeverAllows";
inline constexpr const char* budgets_overlap = "BudgetsOverlap";
inline constexpr const char* unmanaged_pod = "UnmanagedPod";
inline constexpr const char* nowhere_to_go = "NowhereToGo";
inline constexpr const char* architecture_change = "ArchitectureChange";
inline constexpr const char* removed_api = "RemovedApi";
inline constexpr const char* webhook_blocks_itself = "WebhookBlocksItself";
// A blocker that nothing accepts.
inline constexpr const char* version_skew = "VersionSkew";
// Blockers for a commit that is not the cluster's to apply.
inline constexpr const char* wrong_branch = "WrongBranch";
inline constexpr const char* wrong_path = "WrongPath";
inline constexpr const char* wrong_repository = "WrongRepository";
inline constexpr const char* older_commit = "OlderCommit";
// Warnings that only a plan has.
inline constexpr const char* capacity_loss = "CapacityLoss";
inline constexpr const char* guard_lifted = "GuardLifted";
// Warnings.
inline constexpr const char* stateful_without_budget = "StatefulWithoutBudget";
inline constexpr const char* single_replica = "SingleReplica";
inline constexpr const char* replicas_on_one_node = "ReplicasOnOneNode";
inline constexpr const char* empty_dir_data = "EmptyDirData";
inline constexpr const char* host_path_left_behind = "HostPathLeftBehind";
inline constexpr const char* zero_grace_period = "ZeroGracePeriod";
inline constexpr const char* long_grace_period = "LongGracePeriod";
inline constexpr const char* waits_for_job = "WaitsForJob";
inline constexpr const char* do_not_disrupt_ignored = "DoNotDisruptIgnored";
inline constexpr const char* placement_unknown = "PlacementUnknown";
inline constexpr const char* unhealthy_node = "UnhealthyNode";
inline constexpr const char* unhealthy_etcd = "UnhealthyEtcd";
inline constexpr const char* certificates_expiring = "CertificatesExpiring";
inline constexpr const char* node_locked = "NodeLocked";
inline constexpr const char* gate_matches_nothing = "GateMatchesNothing";
inline constexpr const char* not_checked = "NotChecked";

inline constexpr std::array acceptable{last_compute_node,   local_data_loss, budget_never_allows,
                                       budgets_overlap,     unmanaged_pod,   nowhere_to_go,
                                       architecture_change, removed_api,     webhook_blocks_itself};
}  // namespace risk_names

}  // namespace repool
