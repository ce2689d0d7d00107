#include "report/status_report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/text.hpp"
#include "report/canary.hpp"
#include "report/markdown.hpp"
#include "report/notes.hpp"
#include "report/table.hpp"
#include "status/shared_json.hpp"

namespace repool::report {
namespace {

Tone tone_of(const ClusterRecord& record) {
  if (record.phase == Phase::Converged) return Tone::Good;
  const bool is_bad =
      record.phase == Phase::Refused || record.phase == Phase::Failed || find_stop(record.waits) != nullptr;
  return is_bad ? Tone::Bad : Tone::Notice;
}

std::ptrdiff_t planned_nodes(const ClusterRecord& record) {
  return std::ranges::count_if(
      record.nodes, [](const NodeRecord& node) { return !node.ready && !node.joined && !node.exists; });
}

std::string ready_share(const ClusterRecord& record) {
  return fmt::format("{}/{}", std::ranges::count(record.nodes, true, &NodeRecord::ready),
                     std::ssize(record.nodes) - planned_nodes(record));
}

std::string readiness(const ClusterRecord& record) {
  const auto planned = planned_nodes(record);
  // A run that failed may never have reached the cluster.
  return ready_share(record) + " nodes Ready" + (record.phase == Phase::Failed ? " when last seen" : "") +
         (planned > 0 ? fmt::format(", {} planned", planned) : "");
}

std::string node_state(const NodeRecord& node) {
  std::vector<std::string> words{node.ready    ? "Ready"
                                 : node.joined ? "NotReady"
                                 : node.exists ? "starting"
                                               : "planned"};
  if (node.outgoing) words.emplace_back("outgoing");
  if (node.cordoned) words.emplace_back("cordoned");
  if (node.locked) words.emplace_back("locked");
  return join(words, ", ");
}

std::string acceptance_lines(const ClusterRecord& record, Style style) {
  std::string text;
  for (const auto& acceptance : record.acceptances) {
    const auto how = fmt::format("with {}, in commit {} by {}", accepted_by(acceptance),
                                 acceptance.commit.substr(0, 7), acceptance.author);
    text += fmt::format("  {} {}\n", style(Tone::Notice, "accepted " + acceptance.risk + ":"),
                        style(Tone::Plain, how));
  }
  return text;
}

std::string cluster_summary(const ClusterRecord& record, Style style) {
  const auto facts =
      fmt::format("at {}, {}{}{}", record.observed_commit.substr(0, 7), readiness(record),
                  record.suspended ? ", suspended" : "", record.sandbox.empty() ? "" : ", in a sandbox");
  auto text = fmt::format("{}: {} {}\n", style(Tone::Strong, record.name),
                          style(tone_of(record), to_string(record.phase)), style(Tone::Plain, facts));
  if (record.phase != Phase::Converged) text += "  " + style(Tone::Plain, record.message) + "\n";
  if (const auto note = approval_note(record); !note.empty() && note != record.message)
    text += "  " + style(Tone::Plain, note) + "\n";
  const auto waits = gate_lines(record.gates, style) + wait_lines(record.waits, style);
  return text + upgrade_edge_lines(record.updates, style) + risk_lines(record.risks, style, waits) +
         acceptance_lines(record, style);
}

std::string node_table(const ClusterRecord& record, Style style) {
  const bool in_cloud =
      std::ranges::any_of(record.nodes, [](const NodeRecord& node) { return node.host.is_server(); });
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  const bool has_addresses = std::ranges::any_of(
      record.nodes, [](const NodeRecord& node) { return !node.host.login.endpoint.empty(); });
  const auto row_of = [&](Row row, const std::string& address, const std::string& server) {
    if (has_addresses || in_cloud) row.insert(row.end() - 1, or_dash(address));
    if (in_cloud) row.insert(row.end() - 1, or_dash(server));
    return row;
  };
  const auto heading = row_of({"NODE", "ROLE", "POOL", "STATE"}, "ADDRESS", "SERVER");
  Rows rows;
  for (const auto& node : record.nodes) {
    rows.push_back(
        row_of({node.identity.name, to_string(node.identity.role), node.identity.pool, node_state(node)},
               node.host.login.endpoint, node.host.server_id));
  }
  return table("  ", heading, rows, style);
}

std::string readme_risks(const ClusterRecord& record, Severity severity) {
  std::string items;
  for (const auto& group : group_risks(record.risks)) {
    if (group.first->severity == severity)
      items +=
          fmt::format("- {} {}{}\n", to_string(severity), code_span(group.first->name), risk_details(group));
  }
  return items;
}

std::string readme_acceptances(const ClusterRecord& record) {
  std::string items;
  for (const auto& acceptance : record.acceptances) {
    items += fmt::format("- accepted {}: with `{}`, in commit {} by {}\n", code_span(acceptance.risk),
                         accepted_by(acceptance), code_span(acceptance.commit.substr(0, 7)),
                         code_span(acceptance.author));
  }
  return items;
}

std::string readme_details(const ClusterRecord& record) {
  std::string items;
  for (const auto& update : record.updates)
    items += fmt::format("- to {}: {}\n", code_span(update.version), upgrade_edge_risks(update));
  items += readme_risks(record, Severity::Blocker);
  for (const auto& gate : record.gates) {
    items += fmt::format("- gate {}: pod {} of node {} is at `{}`\n", code_span(gate.gate),
                         code_span(gate.pod), code_span(gate.node), to_string(gate.stage));
    if (!gate.answer.empty()) items += fmt::format("  - last answer: {}\n", code_span(gate.answer));
  }
  for (const auto& wait : record.waits) {
    if (wait.reason == wait_reasons::queued) continue;
    items += fmt::format("- waiting: {}\n", code_span(wait.message));
    if (!wait.command.empty()) items += fmt::format("  - to go on: {}\n", code_span(wait.command));
  }
  items += readme_risks(record, Severity::Warning) + readme_acceptances(record);
  return items.empty() ? items : fmt::format("\n## {}\n\n{}", code_span(record.name), items);
}

}  // namespace

std::string status_text(const Recorded& records, Style style) {
  std::vector<std::string> parts;
  for (const auto& [name, record] : records) {
    const auto age = record.last_change ? "  repool last changed a machine, a Node or a pod at " +
                                              format_time(*record.last_change) + "\n"
                                        : "";
    parts.push_back(cluster_summary(record, style) + age + node_table(record, style));
  }
  return parts.empty() ? "No cluster has a status yet.\n" : join(parts, "\n");
}

std::string status_summary(const Recorded& records, Style style) {
  std::string text;
  for (const auto& [name, record] : records) text += cluster_summary(record, style);
  return text;
}

std::string status_json(const Recorded& records) {
  Json clusters = Json::array();
  for (const auto& [name, record] : records) clusters.push_back(record_json(record));
  return versioned_document({{"clusters", clusters}});
}

std::string status_readme(const Recorded& records) {
  std::string text =
      "# Cluster status\n\nrepool writes this branch. Its log says what was done, and for which commit.\n\n";
  if (records.empty())
    return text + "No cluster has a status here. Those of a sandbox are under `sandboxes/`.\n";
  if (!records.begin()->second.sandbox.empty()) text += "These clusters are in a sandbox.\n\n";
  text += "| Cluster | Phase | Nodes Ready | Version | Commit | Message |\n|---|---|---|---|---|---|\n";
  for (const auto& [name, record] : records) {
    text += fmt::format("| {} | {} | {} | {} | {} | {} |\n", code_span(name),
                        to_string(record.phase) + (record.suspended ? ", suspended" : ""),
                        ready_share(record), record.version ? to_string(*record.version) : "",
                        code_span(record.observed_commit.substr(0, 7)), code_span(record.message));
  }
  for (const auto& [name, record] : records) text += readme_details(record);
  return text;
}

}  // namespace repool::report
