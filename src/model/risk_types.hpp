// repool's own risks. Users put these names in their policies, so none may change.
#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>

namespace repool {

enum class RiskClass {
  AcceptableBlocker,  // `acceptRisks` and `force` can accept it, as they can a known risk.
  Blocker,
  Lock,  // It is waited for, whatever the policy says.
  Warning,
};

struct RiskType {
  const char* name;
  RiskClass kind;
};

inline constexpr auto risk_types = std::to_array<RiskType>({
    {"LastComputeNode", RiskClass::AcceptableBlocker},
    {"LocalDataLoss", RiskClass::AcceptableBlocker},
    {"BudgetNeverAllows", RiskClass::AcceptableBlocker},
    {"BudgetsOverlap", RiskClass::AcceptableBlocker},
    {"UnmanagedPod", RiskClass::AcceptableBlocker},
    {"NowhereToGo", RiskClass::AcceptableBlocker},
    {"ArchitectureChange", RiskClass::AcceptableBlocker},
    {"RemovedApi", RiskClass::AcceptableBlocker},
    {"WebhookBlocksItself", RiskClass::AcceptableBlocker},
    {"ContainerdTooOld", RiskClass::AcceptableBlocker},
    {"EtcdTooOld", RiskClass::AcceptableBlocker},
    {"ClusterLost", RiskClass::Blocker},
    {"CommitRefused", RiskClass::Blocker},
    {"DestroyNotAllowed", RiskClass::Blocker},
    {"ForeignCluster", RiskClass::Blocker},
    {"ForeignHost", RiskClass::Blocker},
    {"HostInUse", RiskClass::Blocker},
    {"HostKeyChanged", RiskClass::Blocker},
    {"HostLeftOver", RiskClass::Blocker},
    {"ImmutableField", RiskClass::Blocker},
    {"InvalidMachine", RiskClass::Blocker},
    {"InvalidManifest", RiskClass::Blocker},
    {"MissingModule", RiskClass::Blocker},
    {"MissingSecret", RiskClass::Blocker},
    {"NameTaken", RiskClass::Blocker},
    {"NetworkChange", RiskClass::Blocker},
    {"NetworkTooSmall", RiskClass::Blocker},
    {"NewerFormat", RiskClass::Blocker},
    {"NoStateBackend", RiskClass::Blocker},
    {"OlderCommit", RiskClass::Blocker},
    {"ProviderChange", RiskClass::Blocker},
    {"Unsupported", RiskClass::Blocker},
    {"UntrustedCommit", RiskClass::Blocker},
    {"VersionDowngrade", RiskClass::Blocker},
    {"VersionSkew", RiskClass::Blocker},
    {"VersionSkip", RiskClass::Blocker},
    {"WrongBranch", RiskClass::Blocker},
    {"WrongPath", RiskClass::Blocker},
    {"WrongRepository", RiskClass::Blocker},
    {"NodeLocked", RiskClass::Lock},
    {"ApiDowntime", RiskClass::Warning},
    {"BackendChange", RiskClass::Warning},
    {"BaseInvalid", RiskClass::Warning},
    {"CapacityLoss", RiskClass::Warning},
    {"CertificatesExpiring", RiskClass::Warning},
    {"ClusterDestroyed", RiskClass::Warning},
    {"ContainerdUntested", RiskClass::Warning},
    {"DoNotDisruptIgnored", RiskClass::Warning},
    {"DrainSkipped", RiskClass::Warning},
    {"EmptyDirData", RiskClass::Warning},
    {"GateMatchesNothing", RiskClass::Warning},
    {"GuardLifted", RiskClass::Warning},
    {"HostPathLeftBehind", RiskClass::Warning},
    {"LoadBalancerChange", RiskClass::Warning},
    {"LongGracePeriod", RiskClass::Warning},
    {"MachineNotice", RiskClass::Warning},
    {"NoExecuteTaint", RiskClass::Warning},
    {"NotChecked", RiskClass::Warning},
    {"NotObserved", RiskClass::Warning},
    {"PlacementUnknown", RiskClass::Warning},
    {"ReplicasOnOneNode", RiskClass::Warning},
    {"SingleReplica", RiskClass::Warning},
    {"StatefulWithoutBudget", RiskClass::Warning},
    {"UnhealthyEtcd", RiskClass::Warning},
    {"UnhealthyNode", RiskClass::Warning},
    {"VersionEnded", RiskClass::Warning},
    {"VersionUnknown", RiskClass::Warning},
    {"VolumeMove", RiskClass::Warning},
    {"WaitsForJob", RiskClass::Warning},
    {"ZeroGracePeriod", RiskClass::Warning},
});

// Null if it is not one of repool's own.
constexpr const RiskType* find_risk_type(std::string_view name) {
  const auto* type = std::ranges::find_if(risk_types, [&](const RiskType& one) { return name == one.name; });
  return type == risk_types.end() ? nullptr : type;
}

constexpr bool has_class(std::string_view name, RiskClass kind) {
  const auto* type = find_risk_type(name);
  return type != nullptr && type->kind == kind;
}

// A name that is not in the table does not compile.
consteval const char* risk_name(const char* name) {
  for (const auto& type : risk_types) {
    if (std::string_view(name) == type.name) return name;
  }
  throw std::invalid_argument("no such risk");
}

}  // namespace repool
