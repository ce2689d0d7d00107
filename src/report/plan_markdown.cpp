#include "report/plan_markdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "report/canary.hpp"
#include "report/cost.hpp"
#include "report/markdown.hpp"
#include "report/plan_summary.hpp"
#include "report/schedule.hpp"

namespace repool::report {
namespace {

struct Section {
  const char* noun;  // For what is cut: "12 more steps".
  std::string opening;
  std::string closing;
  std::vector<std::string> lines;

  // Line by line, so that a long one can be cut.
  void add_item(const ClusterPlan& cluster, const RiskGroup& group) {
    const auto item = fmt::format("- {} in {}{}", bold_name(group.first->name), code_span(cluster.name),
                                  risk_details(group));
    if (group.findings.size() == 1) return lines.push_back(item);
    for (auto& line : split(item, '\n')) lines.push_back(std::move(line));
  }

  // As much as fits in `room`, and a note of what does not.
  std::string render(std::size_t room, const char* command) const {
    std::string body;
    std::size_t shown = 0;
    for (; shown < lines.size() && opening.size() + body.size() + lines[shown].size() + closing.size() < room;
         ++shown) {
      body += lines[shown] + "\n";
    }
    auto text = shown == 0 ? "" : opening + body + closing;
    if (shown == lines.size()) return text;
    return text + fmt::format("\n_Cut to fit: {} not shown. `repool {}` prints them all._\n",
                              counted(lines.size() - shown, noun), command);
  }
};

// Sections get their room in the order of `by_importance`, and no one takes all that the later ones need.
std::string assemble(const std::string& head, const std::vector<const Section*>& in_order,
                     const std::vector<const Section*>& by_importance, std::size_t limit,
                     const char* command = "plan") {
  constexpr std::size_t note_size = 100;
  const auto filled = std::ranges::count_if(in_order, [](const Section* one) { return !one->lines.empty(); });
  std::size_t room = limit - std::min(limit, head.size() + note_size * static_cast<std::size_t>(filled));
  std::map<const Section*, std::string> rendered;
  for (const auto* section : by_importance) {
    const auto& text = rendered[section] =
        section->render(section == by_importance.back() ? room : room / 2, command);
    room -= std::min(room, text.size());
  }
  std::string text = head;
  for (const auto* section : in_order) text += rendered[section];
  return text;
}

std::string heading(const std::string& verdict, const MarkdownOptions& options) {
  return fmt::format("### {}\n{}", verdict,
                     options.subject.empty() ? "" : "\n" + code_span(options.subject) + "\n");
}

Section diagnostics_section(const char* title, const std::vector<manifest::Diagnostic>& diagnostics,
                            manifest::Diagnostic::Level level) {
  Section section{level == manifest::Diagnostic::Error ? "error" : "manifest warning",
                  fmt::format("\n**{}**\n\n", title)};
  for (const auto& diagnostic : diagnostics) {
    if (diagnostic.level != level) continue;
    section.lines.push_back(
        fmt::format("- {}: {}{}", code_span(manifest::place_of(diagnostic)), code_span(diagnostic.message),
                    diagnostic.hint.empty() ? "" : "\n  - " + code_span(diagnostic.hint)));
  }
  return section;
}

Section totals_section(const Plan& plan) {
  const bool maintains = std::ranges::any_of(plan.clusters, [](const ClusterPlan& cluster) {
    return std::ranges::any_of(cluster.steps, is_maintenance);
  });
  Section section{
      "cluster",
      fmt::format("\n| Cluster | Create | {} | Update | Remove | Machines now | At the peak | After |\n"
                  "|---|--:|--:|--:|--:|--:|--:|--:|\n",
                  maintains ? "Upgrade or maintain" : "Upgrade")};
  for (const auto& cluster : plan.clusters) {
    if (cluster.steps.empty()) continue;
    section.lines.push_back(
        fmt::format("| {} | {} | {} | {} | {} | {} | {} | {} |", code_span(cluster.name),
                    count_steps(cluster, Action::CreateNode), count_steps(cluster, Action::UpgradeNode),
                    count_steps(cluster, Action::UpdateNode), count_steps(cluster, Action::RemoveNode),
                    cluster.machines.now, cluster.machines.peak, cluster.machines.after));
  }
  return section;
}

Section cost_section(const Plan& plan) {
  Section section{"cost"};
  for (const auto& line : cost_lines(plan, code_span)) section.lines.push_back("\n" + line);
  return section;
}

// What changes is named outside the folded list too.
Section groups_section(const Plan& plan, Action action, const char* noun, const char* title) {
  Section section{noun, fmt::format("\n**{}**\n\n", title)};
  for (const auto& cluster : plan.clusters) {
    for (const auto& group : group_steps(cluster.steps)) {
      const Step& first = *group.front();
      if (first.action() != action) continue;
      section.lines.push_back(fmt::format("- {}: {} of {} pool {}: {}", code_span(cluster.name),
                                          counted(group.size(), "node"), to_string(first.node.role),
                                          code_span(first.node.pool), code_span(first.reason)));
    }
  }
  return section;
}

Section settings_section(const Plan& plan) {
  Section section{"setting", "\n**Settings**\n\n"};
  for (const auto& cluster : plan.clusters) {
    for (const auto& change : cluster.changed_settings)
      section.lines.push_back(fmt::format("- {}: {}", code_span(cluster.name), code_span(change)));
  }
  return section;
}

Section cluster_steps_section(const Plan& plan) {
  Section section{"cluster step", "\n**For the whole cluster**\n\n"};
  for (const auto& cluster : plan.clusters) {
    for (const auto& step : cluster.cluster_steps) {
      section.lines.push_back(fmt::format("- {}: {} {} {}: {}", code_span(cluster.name), words_of(step).verb,
                                          words_of(step).noun, code_span(step.name), code_span(step.reason)));
    }
  }
  return section;
}

Section modes_section(const Plan& plan) {
  Section section{"mode", "\n"};
  for (const auto& cluster : plan.clusters) {
    if (const auto note = mode_note(plan, cluster); !note.empty())
      section.lines.push_back(fmt::format("- {}: {}", code_span(cluster.name), note));
    if (has_schedule(cluster))
      section.lines.push_back(
          fmt::format("- {}: {}", code_span(cluster.name), code_span(schedule_note(cluster))));
    if (const auto note = rollout_note(cluster.rollout); !note.empty())
      section.lines.push_back(fmt::format("- {}: {}", code_span(cluster.name), code_span(note)));
  }
  return section;
}

Section upgrade_edges_section(const Plan& plan) {
  Section section{"version", "\n| Cluster | To | Risks |\n|---|---|---|\n"};
  for (const auto& cluster : plan.clusters) {
    for (const auto& update : cluster.updates) {
      section.lines.push_back(fmt::format("| {} | {} | {} |", code_span(cluster.name),
                                          code_span(update.version), upgrade_edge_risks(update)));
    }
  }
  return section;
}

struct RiskSections {
  Section losses{"loss", "\n**Loss of capacity**\n\n"};
  Section lifted{"lifted guard", "\n**Guards that this lifts**\n\n"};
  Section blockers{"blocker", "\n**Blockers**\n\n"};
  Section waits{"wait", "\n**Waiting for**\n\n"};
  Section accepted{"accepted risk", "\n**Accepted risks**\n\n"};
  Section warnings{"warning", "\n**Warnings**\n\n"};
};

RiskSections risk_sections(const Plan& plan, bool with_waits) {
  RiskSections sections;
  for (const auto& cluster : plan.clusters) {
    for (const auto& group : group_risks(cluster.risks)) {
      const Risk& risk = *group.first;
      auto& section = risk.severity == Severity::Blocker      ? sections.blockers
                      : is_accepted(risk)                     ? sections.accepted
                      : is_capacity_loss(risk)                ? sections.losses
                      : risk.name == risk_name("GuardLifted") ? sections.lifted
                                                              : sections.warnings;
      section.add_item(cluster, group);
    }
    std::vector<Risk> waits;
    for (const auto& wait : with_waits ? all_waits(cluster) : std::vector<Wait>()) {
      if (wait.reason != wait_reasons::queued)
        waits.push_back({wait.reason, Severity::Warning, wait.message});
    }
    for (const auto& group : group_risks(waits)) sections.waits.add_item(cluster, group);
  }
  return sections;
}

Section steps_section(const Plan& plan) {
  Section section{"step",
                  "\n<details><summary>Steps, in order</summary>\n\n| Cluster | Action | Node | Why "
                  "|\n|---|---|---|---|\n",
                  "\n</details>\n"};
  for (const auto& cluster : plan.clusters) {
    for (const auto& step : cluster.steps) {
      section.lines.push_back(fmt::format("| {} | {} | {} | {} |", code_span(cluster.name),
                                          to_string(step.action()), code_span(step.node.name),
                                          code_span(step.reason)));
    }
  }
  return section;
}

}  // namespace

std::string plan_markdown(const Plan& plan, const MarkdownOptions& options) {
  const auto totals = totals_section(plan);
  const auto cost = cost_section(plan);
  const auto settings = settings_section(plan);
  const auto creations = groups_section(plan, Action::CreateNode, "creation", "New nodes");
  const auto updates = groups_section(plan, Action::UpdateNode, "update", "Updates");
  const auto removals = groups_section(plan, Action::RemoveNode, "removal", "Removals");
  const auto in_place = groups_section(plan, Action::UpgradeNode, "in-place change", "In place");
  const auto whole = cluster_steps_section(plan);
  const auto modes = modes_section(plan);
  const auto upgrade_edges = upgrade_edges_section(plan);
  const auto [losses, lifted, blockers, waits, accepted, warnings] = risk_sections(plan, true);
  const auto notes = diagnostics_section("In the manifest", options.warnings, manifest::Diagnostic::Warning);
  const auto steps = steps_section(plan);
  return assemble(
      heading(plan_verdict(plan), options),
      {&losses, &modes, &blockers, &waits, &lifted, &totals, &cost, &settings, &creations, &removals,
       &in_place, &updates, &whole, &upgrade_edges, &accepted, &warnings, &notes, &steps},
      {&losses, &blockers, &lifted, &modes, &waits, &accepted, &cost, &removals, &creations, &whole,
       &settings, &totals, &upgrade_edges, &warnings, &in_place, &updates, &notes, &steps},
      options.limit);
}

std::string preflight_markdown(const Plan& plan, const MarkdownOptions& options) {
  const auto upgrade_edges = upgrade_edges_section(plan);
  const auto [losses, lifted, blockers, waits, accepted, warnings] = risk_sections(plan, false);
  const auto notes = diagnostics_section("In the manifest", options.warnings, manifest::Diagnostic::Warning);
  const std::vector sections{&losses, &blockers, &lifted, &upgrade_edges, &accepted, &warnings, &notes};
  return assemble(heading(preflight_verdict(plan), options), sections, sections, options.limit, "preflight");
}

std::string refusal_markdown(const std::string& verdict, const std::vector<manifest::Diagnostic>& diagnostics,
                             const MarkdownOptions& options) {
  const auto errors = diagnostics_section("Errors", diagnostics, manifest::Diagnostic::Error);
  const auto warnings = diagnostics_section("Warnings", diagnostics, manifest::Diagnostic::Warning);
  return assemble(heading(verdict, options), {&errors, &warnings}, {&errors, &warnings}, options.limit);
}

}  // namespace repool::report
