// Gates: how a workload says when one of its pods may be evicted.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/workload.hpp"

namespace repool {

// It holds if the field is there, and each value that the path finds is among `one_of`, unless that is empty,
// and not among `none_of`. Values are compared as text: true, 3, prohibiting.
struct FieldTest {
  std::string path;  // See model/field_path.hpp.
  std::vector<std::string> one_of;
  std::vector<std::string> none_of;
  bool operator==(const FieldTest&) const = default;
};

// A command in the pod, run with no shell. Exit status 0 is yes.
struct ExecCall {
  std::string container;  // Empty: the pod's default.
  std::vector<std::string> command;
  bool operator==(const ExecCall&) const = default;
};

// A request to a port of the pod, through the API server, or else to `url`, from where repool runs.
struct HttpCall {
  int port = 0;
  std::string path = "/";
  std::string url;
  std::string method = "GET";
  StringMap headers;
  std::string body;
  std::string secret;              // In the pod's namespace. It has `username` and `password`, or `token`.
  std::vector<int> statuses;       // Those that are yes. Empty: any 2xx.
  std::optional<FieldTest> field;  // Of the answer's JSON.
  // Another answer that is yes, as when a start was begun before: any whose body has this text.
  std::string or_body_contains;
  bool operator==(const HttpCall&) const = default;
};

// A field of one Kubernetes object, or of all that a label selector finds. As an action, a merge patch.
struct ObjectCall {
  std::string api_version;
  std::string kind;
  std::string ns;                  // Empty: the pod's, if the kind has namespaces.
  std::string name;                // Empty: all of them that `label_selector` finds.
  std::string label_selector;      // As kubectl takes it.
  std::optional<FieldTest> where;  // Those for which it does not hold are passed over.
  bool may_be_none = false;        // Whether finding none is yes.
  std::optional<FieldTest> field;  // For a condition.
  std::string patch;               // For an action: JSON. It needs `name`.
  bool operator==(const ObjectCall&) const = default;
};

// Its texts may have placeholders; see model/placeholders.hpp.
struct GateCall {
  std::variant<ExecCall, HttpCall, ObjectCall> what;
  Duration timeout = 30s;
  bool operator==(const GateCall&) const = default;
};

// Data on a node that has copies elsewhere, and that may go with the node once its gate has said yes there.
struct GuardedData {
  std::vector<std::string> paths;  // Each with all that is below it.
  std::vector<std::string> storage_classes;
  bool operator==(const GuardedData&) const = default;
};

struct Gate {
  std::string name;  // A DNS label.
  std::string ns;    // Empty: all.
  Selector selector;
  std::optional<GateCall> start;
  GateCall until;
  std::optional<GateCall> finish;
  std::optional<GateCall> settled;
  Duration interval = 5s;  // After a no or an error.
  GuardedData guards;
  bool operator==(const Gate&) const = default;
};

inline bool covers(const Gate& gate, const Pod& pod) {
  return (gate.ns.empty() || gate.ns == pod.ns) && matches(gate.selector, pod.labels);
}

struct GateAnswer {
  enum class Verdict { Yes, No, Error };
  Verdict verdict = Verdict::Error;
  std::string text;  // One short line with no secret in it, such as "exit status 1: the standby is behind".
  bool operator==(const GateAnswer&) const = default;
};

// What a gate state has yet to do.
enum class GateStage { Start, Until, Finish, Settled };

// "start", "until", "finish", "settled"
std::string to_string(GateStage stage);
std::optional<GateStage> parse_gate_stage(std::string_view text);

// One pod's way through a gate, which has one at a time. It is kept in the cluster, and written before
// `start` runs, so that any later run can end or undo it.
struct GateState {
  std::string gate;
  std::string resource_version;  // Empty until it is stored.
  std::string ns;
  std::string pod;
  std::string pod_uid;
  std::string node;
  std::optional<Owner> owner;
  std::vector<std::string> peers;  // The UIDs of the gate's other pods, none of which is the replacement.
  GateStage stage = GateStage::Start;
  bool manual = false;             // `repool drain` began it.
  std::optional<GateCall> finish;  // For when the gate has left the policy, as by a revert.
  bool operator==(const GateState&) const = default;
};

// A gate state, as the status shows it.
struct GateRecord {
  std::string gate;
  std::string pod;  // "namespace/name"
  std::string node;
  GateStage stage = GateStage::Start;
  std::string answer;  // The last one. Empty if this run has not asked.
  bool operator==(const GateRecord&) const = default;
};

}  // namespace repool
