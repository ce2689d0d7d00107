// What people should know before a plan is applied, and what refuses it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/risk_types.hpp"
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

}  // namespace repool
