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

std::vector<Passage> FakeGates::read_passages() {
  return timeline_.call("read-passages", [&] {
    std::vector<Passage> list;
    list.reserve(passages.size());
    for (const auto& [gate, passage] : passages) list.push_back(passage);
    return list;
  });
}

std::optional<Passage> FakeGates::write_passage(const Passage& passage) {
  return timeline_.call("write-passage " + passage.gate, [&]() -> std::optional<Passage> {
    const auto stored = passages.find(passage.gate);
    if (passage.resource_version != (stored == passages.end() ? "" : stored->second.resource_version))
      return {};
    auto& written = passages[passage.gate] = passage;
    written.resource_version = std::to_string(++serial_);
    return written;
  });
}

bool FakeGates::delete_passage(const Passage& passage) {
  return timeline_.call("delete-passage " + passage.gate, [&] {
    const auto stored = passages.find(passage.gate);
    if (stored != passages.end() && stored->second.resource_version != passage.resource_version) return false;
    passages.erase(passage.gate);
    return true;
  });
}

void FakeGates::refuse(const std::string& command, const std::string& text, GateAnswer::Verdict verdict) {
  answers[command] = [=](const Pod&) { return GateAnswer{verdict, text}; };
}

}  // namespace repool::test
