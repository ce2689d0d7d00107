#include "report/command_results.hpp"

#include <nlohmann/json.hpp>

#include "report/notes.hpp"
#include "report/table.hpp"
#include "status/shared_json.hpp"

namespace repool::report {

std::string validation_json(const std::vector<manifest::Diagnostic>& diagnostics) {
  Json list = Json::array();
  bool valid = true;
  for (const auto& diagnostic : diagnostics) {
    const bool error = diagnostic.level == manifest::Diagnostic::Error;
    valid = valid && !error;
    list.push_back({{"severity", error ? "error" : "warning"},
                    {"file", diagnostic.file},
                    {"line", diagnostic.line},
                    {"column", diagnostic.column},
                    {"message", diagnostic.message},
                    {"hint", diagnostic.hint}});
  }
  return versioned_document({{"valid", valid}, {"diagnostics", list}});
}

std::string drain_text(const std::vector<std::string>& drained, const std::vector<Wait>& waits,
                       const std::vector<GateRecord>& gates, Style style) {
  std::string text;
  for (const auto& node : drained)
    text += style(Tone::Strong, node) + ": " + style(Tone::Good, "drained") + "\n";
  for (const auto& wait : waits) {
    text += style(Tone::Strong, wait.node) + ": " + style(Tone::Bad, "not drained") + "\n" +
            wait_lines({wait}, style);
  }
  return text + gate_lines(gates, style);
}

std::string drain_json(const std::vector<std::string>& drained, const std::vector<Wait>& waits,
                       const std::vector<GateRecord>& gates) {
  return versioned_document(
      {{"drained", drained}, {"waitingFor", waits_json(waits)}, {"gates", gates_json(gates)}});
}

std::string machines_text(const std::vector<Machine>& machines) {
  Rows rows;
  for (const auto& machine : machines) {
    const auto& identity = machine.identity;
    rows.push_back({identity.name, identity.cluster, to_string(identity.role), identity.pool,
                    machine.running ? "on" : "off"});
  }
  return table("", {"NAME", "CLUSTER", "ROLE", "POOL", "POWER"}, rows, {});
}

std::string machines_json(const std::vector<Machine>& machines) {
  Json list = Json::array();
  for (const auto& machine : machines) {
    list.push_back({{"name", machine.identity.name},
                    {"cluster", machine.identity.cluster},
                    {"role", to_string(machine.identity.role)},
                    {"pool", machine.identity.pool},
                    {"id", machine.id},
                    {"running", machine.running}});
  }
  return document(list);
}

}  // namespace repool::report
