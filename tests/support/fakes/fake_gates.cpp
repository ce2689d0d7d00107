#include "tests/support/fakes/fake_gates.hpp"

namespace repool::test {

Gate gate_on(const std::string& app) {
  const auto command = [](const char* word) { return GateCall{ExecCall{.command = {word}}}; };
  return {.name = app,
          .selector = {{.key = "app", .values = {app}}},
          .start = command("start"),
          .until = command("until"),
          .finish = command("finish"),
          .settled = command("settled")};
}

GateAnswer FakeGates::call(const GateCall& call, const apply::GateSubject& subject) {
  const auto* exec = std::get_if<ExecCall>(&call.what);
  const auto command = exec == nullptr ? "other" : exec->command.at(0);
  const auto name = command + " " + subject.pod.name;
  return timeline_.call(name, [&] {
    const auto answer =
        answers.contains(command) ? answers.at(command)(subject.pod) : GateAnswer{GateAnswer::Verdict::Yes};
    if (answer.verdict == GateAnswer::Verdict::Yes) timeline_.effects.push_back(name);
    return answer;
  });
}

GateAnswer FakeGates::check(const Check& check) {
  return timeline_.call("read-check " + check.name, [&] {
    return answers.contains(check.name) ? answers.at(check.name)({}) : GateAnswer{GateAnswer::Verdict::Yes};
  });
}

std::vector<GateState> FakeGates::read_gate_states() {
  return timeline_.call("read-passages", [&] {
    std::vector<GateState> list;
    list.reserve(gate_states.size());
    for (const auto& [gate, gate_state] : gate_states) list.push_back(gate_state);
    return list;
  });
}

std::optional<GateState> FakeGates::write_gate_state(const GateState& gate_state) {
  return timeline_.call("write-passage " + gate_state.gate, [&]() -> std::optional<GateState> {
    const auto stored = gate_states.find(gate_state.gate);
    if (gate_state.resource_version != (stored == gate_states.end() ? "" : stored->second.resource_version))
      return {};
    auto& written = gate_states[gate_state.gate] = gate_state;
    written.resource_version = std::to_string(++serial_);
    return written;
  });
}

bool FakeGates::delete_gate_state(const GateState& gate_state) {
  return timeline_.call("delete-passage " + gate_state.gate, [&] {
    const auto stored = gate_states.find(gate_state.gate);
    if (stored != gate_states.end() && stored->second.resource_version != gate_state.resource_version)
      return false;
    gate_states.erase(gate_state.gate);
    return true;
  });
}

void FakeGates::refuse(const std::string& command, const std::string& text, GateAnswer::Verdict verdict) {
  answers[command] = [=](const Pod&) { return GateAnswer{verdict, text}; };
}

}  // namespace repool::test
