// The port to one cluster's gated workloads, and to the gate states kept in it. Calls may come from several
// threads.
#pragma once

#include <optional>
#include <vector>

#include "model/check.hpp"
#include "model/gate.hpp"

namespace repool::apply {

struct GateSubject {
  // The pod that is asked: the one that is to go, and afterwards its replacement. For a call that needs no
  // pod there may be none, and this then has only the names of the one that went.
  Pod pod;
  std::string old_pod;   // The name of the one that is to go, or went,
  std::string old_node;  // and of its node.
};

class Gates {
 public:
  virtual ~Gates() = default;

  // Ends within the call's timeout. Whatever goes wrong is an answer, and is not thrown.
  virtual GateAnswer call(const GateCall& call, const GateSubject& subject) = 0;
  virtual GateAnswer check(const Check& check) = 0;

  // These ask the server, and throw on failure. A gate state that cannot be read throws; it is never left
  // out.
  virtual std::vector<GateState> read_gate_states() = 0;  // By gate.
  // Creates it if it has no resource version, and else replaces that version. Returns nothing, and changes
  // nothing, if another was first.
  virtual std::optional<GateState> write_gate_state(const GateState& gate_state) = 0;
  // True once it is gone. False, with nothing changed, if it is at another resource version.
  virtual bool delete_gate_state(const GateState& gate_state) = 0;
};

}  // namespace repool::apply
