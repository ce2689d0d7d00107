// The Gates port in memory. A call is known by the first word of its command.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "apply/ports/gates.hpp"
#include "tests/support/fakes/timeline.hpp"

namespace repool::test {

// A gate on this app's pods, with the commands "start", "until", "finish" and "settled".
Gate gate_on(const std::string& app);

class FakeGates : public apply::Gates {
 public:
  explicit FakeGates(Timeline& timeline) : timeline_(timeline) {}

  // Each yes is an effect, as "start db-0".
  GateAnswer call(const GateCall& call, const apply::GateSubject& subject) override;
  // A check is known by its name, as a command is.
  GateAnswer check(const Check& check) override;
  std::vector<GateState> read_gate_states() override;
  std::optional<GateState> write_gate_state(const GateState& gate_state) override;
  bool delete_gate_state(const GateState& gate_state) override;

  void refuse(const std::string& command, const std::string& text,
              GateAnswer::Verdict verdict = GateAnswer::Verdict::No);
  void allow(const std::string& command) { answers.erase(command); }

  std::map<std::string, std::function<GateAnswer(const Pod&)>> answers;  // By command. Any other says yes.
  std::map<std::string, GateState> gate_states;                          // By gate.

 private:
  Timeline& timeline_;
  int serial_ = 0;
};

}  // namespace repool::test
