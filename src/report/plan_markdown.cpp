#include "report/plan_markdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "report/cost.hpp"
#include "report/markdown.hpp"
#include "report/plan_summary.hpp"

namespace repool::report {
namespace {

struct Section {
  const char* noun;  // For what is cut: "12 more steps".
  std::string opening;
  std::string closing;
  std::vector<std::string> lines;

  // As much as fits in `room`, and a note of what does not.
  std::string render(std::size_t room) const {
    std::string body;
    std::size_t shown = 0;
    for (; shown < lines.size() && opening.size() + body.size() + lines[shown].size() + closing.size() < room;
         ++shown) {
      body += lines[shown] + "\n";
    }
    auto text = shown == 0 ? "" : opening + body + closing;
    if (shown == lines.size()) return text;
    return text + fmt::format("\n_Cut to fit: {} not shown. `repool plan` prints them all._\n",
                              counted(lines.size() - shown, noun));
  }
};

// Sections get their room in the order of `by_importance`, and no one takes all that the later ones need.
std::string assemble(const std::string& head, const std::vector<const Section*>& in_order,
                     const std::vector<const Section*>& by_importance, std::size_t limit) {
  constexpr std::size_t note_size = 100;
  std::size_t room = limit - std::min(limit, head.size() + note_size * in_order.size());
  std::map<const Section*, std::string> rendered;
  for (const auto* section : by_importance) {
    const auto& text = rendered[section] = section->render(section == by_importance.back() ? room : room / 2);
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

// The steps that disturb pods are named outside the folded list too.
Section groups_section(const Plan& plan, Action action, const char* noun, const char* title) {
  Section section{noun, fmt::format("\n**{}**\n\n", title)};
  for (const auto& cluster : plan.clusters) {
    for (const auto& group : group_steps(cluster.steps)) {
      const Step& first = *group.front();
      if (first.action != action) continue;
      section.lines.push_back(fmt::format("- {}: {} of {} pool {}: {}", code_span(cluster.name),
                                          counted(group.size(), "node"), to_string(first.node.role),
                                          code_span(first.node.pool), code_span(first.reason)));
    }
  }
  return section;
}

Section risks_section(const Plan& plan, Severity severity) {
  const bool blocks = severity == Severity::Blocker;
  Section section{blocks ? "blocker" : "warning", blocks ? "\n**Blockers**\n\n" : "\n**Warnings**\n\n"};
  for (const auto& cluster : plan.clusters) {
    const auto add = [&](const std::string& name, const std::string& message) {
      section.lines.push_back(
          fmt::format("- **{}** in {}: {}", name, code_span(cluster.name), code_span(message)));
    };
    for (const auto& risk : cluster.risks) {
      if (risk.severity == severity) add(risk.name, risk.message);
    }
    for (const auto& wait : blocks ? std::vector<Wait>() : all_waits(cluster)) {
      if (wait.reason != wait_reasons::queued) add(wait.reason, wait.message);
    }
  }
  return section;
}

Section steps_section(const Plan& plan) {
  Section section{"step",
                  "\n<details><summary>Steps, in order</summary>\n\n| Cluster | Action | Node | Why "
                  "|\n|---|---|---|---|\n",
                  "\n</details>\n"};
  for (const auto& cluster : plan.clusters) {
    for (const auto& step : cluster.steps) {
      section.lines.push_back(fmt::format("| {} | {} | {} | {} |", code_span(cluster.name),
                                          to_string(step.action), code_span(step.node.name),
                                          code_span(step.reason)));
    }
  }
  return section;
}

}  // namespace

std::string plan_markdown(const Plan& plan, const MarkdownOptions& options) {
  const auto totals = totals_section(plan);
  const auto cost = cost_section(plan);
  const auto removals = groups_section(plan, Action::RemoveNode, "removal", "Removals");
  const auto in_place = groups_section(plan, Action::UpgradeNode, "in-place change", "In place");
  const auto blockers = risks_section(plan, Severity::Blocker);
  const auto warnings = risks_section(plan, Severity::Warning);
  const auto notes = diagnostics_section("In the manifest", options.warnings, manifest::Diagnostic::Warning);
  const auto steps = steps_section(plan);
  return assemble(heading(plan_verdict(plan), options),
                  {&totals, &cost, &removals, &in_place, &blockers, &warnings, &notes, &steps},
                  {&blockers, &cost, &removals, &totals, &warnings, &in_place, &notes, &steps},
                  options.limit);
}

std::string refusal_markdown(const std::string& verdict, const std::vector<manifest::Diagnostic>& diagnostics,
                             const MarkdownOptions& options) {
  const auto errors = diagnostics_section("Errors", diagnostics, manifest::Diagnostic::Error);
  const auto warnings = diagnostics_section("Warnings", diagnostics, manifest::Diagnostic::Warning);
  return assemble(heading(verdict, options), {&errors, &warnings}, {&errors, &warnings}, options.limit);
}

}  // namespace repool::report
