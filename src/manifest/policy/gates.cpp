#include "manifest/policy/gates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "manifest/policy/gate_calls.hpp"
#include "manifest/policy/label_selector.hpp"
#include "manifest/policy/values.hpp"
#include "manifest/validation/addresses.hpp"
#include "manifest/validation/credentials.hpp"
#include "manifest/validation/names.hpp"
#include "manifest/yaml/limits.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

Duration read_gate_duration(const Field& field, Duration otherwise, Duration most,
                            DiagnosticCollector& collector) {
  if (!field) return otherwise;
  const auto duration = parse_duration(field.text);
  if (duration && *duration > 0s && *duration <= most) return *duration;
  collector.error(
      field.position, fmt::format("{} cannot be {}", field.path, field.text),
      fmt::format("Give a time above 0, and up to {}m. A gate asks again for as long as it takes.",
                  std::chrono::duration_cast<std::chrono::minutes>(most).count()));
  return otherwise;
}

Selector read_gate_selector(const Field& field, DiagnosticCollector& collector) {
  auto selector = read_label_selector(field, collector);
  if (selector.empty() && !field["matchLabels"].faulty() && !field["matchExpressions"].faulty()) {
    collector.error(field.key_position, field.path + " selects by no label, so it would hold every pod",
                    "Name the workload's pods, as in `selector: {matchLabels: {app: postgres}}`.");
  }
  return selector;
}

ExecCall read_exec_call(const Field& exec, const YamlNode& source, DiagnosticCollector& collector) {
  const auto& command = exec["command"];
  ExecCall call{.container = exec["container"].text};
  std::size_t bytes = 0;
  for (const auto& word : command.children) {
    // The word before it may be an option, such as --password.
    const bool after_option = !call.command.empty() && call.command.back().starts_with("--") &&
                              call.command.back().find_first_of("= ") == std::string::npos;
    if (word && spells_out_credential(after_option ? call.command.back() + " " + word.text : word.text))
      refuse_call_credential(word.path, word.position, source["command"], collector);
    call.command.push_back(read_call_text(word, collector));
    bytes += word.text.size();
  }
  check_call_size(command, bytes, collector);
  if (command.children.empty() || !command.children.front()) return call;
  const auto& program = command.children.front();
  if (trim(program.text).empty()) {
    collector.error(program.position, command.path + " starts with an empty word", "Name the program first.");
  } else if (program.text.find(' ') != std::string::npos) {
    collector.warn(program.position, command.path + " names a program with a space in its name",
                   "No shell splits it. Give each word as an item, or write [sh, -c, \"...\"].");
  }
  return call;
}

std::optional<GateCall> read_gate_call(const Field& field, const YamlNode& source, CallUse use,
                                       DiagnosticCollector& collector) {
  if (!field) return std::nullopt;
  GateCall call;
  call.timeout = read_gate_duration(field["timeout"], call.timeout, limits::call_timeout, collector);
  if (field["exec"]) call.what = read_exec_call(field["exec"], source["exec"], collector);
  if (field["http"]) call.what = read_http_call(field["http"], source["http"], use, collector);
  if (field["object"]) call.what = read_object_call(field["object"], source["object"], use, collector);
  std::vector<std::string> given;
  for (const auto* kind : {"exec", "http", "object"}) {
    if (!field[kind].absent()) given.emplace_back(kind);
  }
  if (given.size() != 1) {
    collector.error(
        field.key_position,
        fmt::format("{} has {}", field.path, given.empty() ? "nothing to call" : join(given, " and ")),
        "Give it exactly one of exec, http and object.");
  }
  return call;
}

GuardedData read_guarded_data(const Field& field) {
  std::set<std::string> paths;
  std::set<std::string> classes;
  for (const auto& path : field["paths"].children) paths.insert(normal_path(path.text));
  for (const auto& name : field["storageClasses"].children) classes.insert(name.text);
  return {{paths.begin(), paths.end()}, {classes.begin(), classes.end()}};
}

Gate read_gate(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  const auto call = [&](const char* key, CallUse use) {
    return read_gate_call(field[key], source[key], use, collector);
  };
  return {
      .name = field["name"].text,
      .ns = field["namespace"].text,
      .selector = read_gate_selector(field["selector"], collector),
      .start = call("start", CallUse::Action),
      .until = call("until", CallUse::Condition).value_or(GateCall()),
      .finish = call("finish", CallUse::Action),
      .settled = call("settled", CallUse::Condition),
      .interval = read_gate_duration(field["interval"], Gate().interval, limits::gate_interval, collector),
      .guards = read_guarded_data(field["guards"])};
}

}  // namespace

std::vector<Gate> read_gates(const Field& list, const YamlNode& source, DiagnosticCollector& collector) {
  std::vector<Gate> gates;
  Claims names;
  for (std::size_t index = 0; index < list.children.size(); ++index) {
    const auto& field = list.children[index];
    if (const auto& name = field["name"]) {
      names.claim(name.text, name.position, "the gate name " + in_quotes(name.text),
                  "Give each gate a name of its own.", collector);
    }
    if (field) gates.push_back(read_gate(field, written_item(source, index), collector));
  }
  std::ranges::sort(gates, {}, &Gate::name);
  return gates;
}

}  // namespace repool::manifest
