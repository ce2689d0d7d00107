#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "diff/preflight/checks/workloads.hpp"
#include "diff/workloads/operator_budgets.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// A mirror pod's owner is its Node.
bool has_no_scale(const Owner& owner) {
  return owner.kind == "DaemonSet" || owner.kind == "Job" || owner.kind == "Node";
}

// "2", or "25%" of `whole`. The disruption controller rounds up, for both of a budget's fields.
std::int64_t budget_amount(std::string_view text, std::int64_t whole) {
  if (!text.ends_with('%')) return parse_count(text).value_or(0);
  return (parse_count(text.substr(0, text.size() - 1)).value_or(0) * whole + 99) / 100;
}

// All the pods that a budget covers, wherever they run, counted so that an eviction does not change it.
struct BudgetCoverage {
  std::int64_t scale = 0;          // The replicas of their controllers, which a percentage is taken of.
  std::int64_t at_best = 0;        // How many would be healthy if all were well.
  bool has_scale = false;          // One has an owner that has replicas, or may have.
  bool leaves_some_out = false;    // Its selector takes only some of a controller's pods.
  bool view_is_behind = false;     // One has a controller that is not in the view yet.
  const Pod* uncounted = nullptr;  // One on which the disruption controller fails to find a scale.
};

class BudgetChecker {
 public:
  explicit BudgetChecker(const ClusterSnapshot& snapshot) : snapshot_(snapshot) {
    for (const auto* pod : snapshot.moving) {
      const auto& budgets = snapshot.budgets_of(*pod);
      // A Pending pod is evicted past any budget.
      if (budgets.empty() || pod->phase == PodPhase::Pending) continue;
      if (budgets.size() > 1) overlaps_[budgets].push_back(pod);
      for (const auto* budget : budgets) {
        if (budget->disruptions_allowed == 0) held_[budget].push_back(pod);
      }
    }
    if (held_.empty()) return;
    for (const auto& pod : snapshot.workloads.pods) {
      if (is_serving(pod)) ++serving_[snapshot.controller_of(pod)];
      for (const auto* budget : snapshot.budgets_of(pod)) {
        if (held_.contains(budget)) covered_[budget].push_back(&pod);
      }
    }
  }

  std::vector<Risk> find() const {
    std::vector<Risk> risks;
    for (const auto& [budget, pods] : held_) {
      const auto flaw = flaw_of(*budget);
      if (!flaw) continue;
      auto held = pods;
      std::erase_if(held, [&](const Pod* pod) {
        return flaw->needs_one_more && surge_obstacle(snapshot_, surge_rules_, *pod).empty();
      });
      if (!held.empty()) risks.push_back(never_allows(*budget, held, *flaw));
    }
    for (const auto& [budgets, pods] : overlaps_) risks.push_back(overlap(budgets, pods));
    return risks;
  }

 private:
  struct Flaw {
    std::string cause;
    std::string remedy;
    bool follows_role = false;    // It guards whichever pod has a label, which a switchover moves.
    bool needs_one_more = false;  // With one more healthy pod, it allows an eviction.
  };

  // The pods that make it a blocker. If each has a way out: all of them, and why it is only a warning.
  struct Verdict {
    PodGroup pods;
    std::string way_out;
  };

  static bool is_serving(const Pod& pod) { return pod.ready && !pod.terminates_at; }

  BudgetCoverage coverage_of(const Budget& budget) const {
    BudgetCoverage coverage;
    std::unordered_map<const Controller*, int> covered_serving;
    bool has_operator = false;
    int finished = 0;
    for (const auto* pod : covered_.at(&budget)) {
      finished += pod->phase == PodPhase::Finished ? 1 : 0;
      if (const auto* controller = snapshot_.controller_of(*pod)) {
        covered_serving[controller] += is_serving(*pod) ? 1 : 0;
        continue;
      }
      coverage.at_best += pod->phase == PodPhase::Finished ? 0 : 1;
      if (!pod->owner) continue;
      // Only the budget's status shows whether a custom resource has a scale.
      const bool custom = is_operators_kind(*pod->owner);
      if (has_no_scale(*pod->owner) || (custom && budget.expected_pods == 0)) coverage.uncounted = pod;
      coverage.view_is_behind |= !custom && !has_no_scale(*pod->owner);
      has_operator |= custom;
    }
    for (const auto& [controller, count] : covered_serving) {
      // A selector may take only some of a controller's pods, such as the primary.
      const auto all = serving_.find(controller);
      const int passed_over = all == serving_.end() ? 0 : all->second - count;
      coverage.leaves_some_out |= passed_over > 0;
      coverage.scale += controller->replicas;
      coverage.at_best += std::max(controller->replicas - passed_over, 0);
    }
    coverage.has_scale = has_operator || !covered_serving.empty();
    if (has_operator) {
      coverage.scale = std::max<std::int64_t>(coverage.scale, budget.expected_pods);
      coverage.at_best = std::max<std::int64_t>(coverage.at_best,
                                                budget.expected_pods - (takes_scale(budget) ? 0 : finished));
    }
    return coverage;
  }

  static bool takes_scale(const Budget& budget) {
    return !budget.max_unavailable.empty() || budget.min_available.ends_with('%');
  }

  std::optional<Flaw> flaw_of(const Budget& budget) const {
    const auto& most_down = budget.max_unavailable;
    if (most_down.empty() && budget.min_available.empty())
      return Flaw{"it sets neither minAvailable nor maxUnavailable", "Set its maxUnavailable to 1."};
    const auto setting =
        most_down.empty() ? "minAvailable is " + budget.min_available : "maxUnavailable is " + most_down;
    if (!most_down.empty() && budget_amount(most_down, 1) == 0)
      return Flaw{"its " + setting, "Set its maxUnavailable to 1 or more."};

    const auto coverage = coverage_of(budget);
    if (coverage.view_is_behind) return std::nullopt;
    if (takes_scale(budget) && (coverage.uncounted != nullptr || !coverage.has_scale)) {
      const auto& pod = coverage.uncounted == nullptr ? *covered_.at(&budget).front() : *coverage.uncounted;
      return Flaw{fmt::format("its {}, for which Kubernetes needs a number of replicas, and {} has none",
                              setting, snapshot_.workload_of(pod)),
                  "Give it a whole number as minAvailable instead, or narrow its selector to pods whose "
                  "controller has replicas."};
    }
    // With none at best, the workload is being scaled to zero.
    const auto needed = most_down.empty() ? budget_amount(budget.min_available, coverage.scale)
                                          : coverage.scale - budget_amount(most_down, coverage.scale);
    if (coverage.at_best > needed || coverage.at_best == 0) return std::nullopt;
    if (most_down.empty()) {
      return Flaw{
          fmt::format("its {}, which leaves none to spare even when all of its pods are healthy", setting),
          "Lower its minAvailable, or replace that with maxUnavailable: 1, or add replicas.",
          coverage.leaves_some_out && !takes_scale(budget),
          coverage.at_best == needed && !coverage.leaves_some_out};
    }
    return Flaw{
        fmt::format("its {}, and the replicas that its selector leaves out count as unavailable", setting),
        "Widen its selector to all of the replicas, or give it a whole number as minAvailable instead."};
  }

  static Verdict judge(const PodGroup& pods, const auto& way_out_of) {
    PodGroup stuck;
    for (const auto* pod : pods) {
      if (way_out_of(*pod).empty()) stuck.push_back(pod);
    }
    return stuck.empty() ? Verdict{pods, way_out_of(*pods.front())} : Verdict{stuck, ""};
  }

  // No timeout overrides a gate.
  std::string by_timeout(const Pod& pod) const {
    const bool deleted = !snapshot_.is_gated(pod) &&
                         snapshot_.policy.drain.on_timeout == OnDrainTimeout::DeleteNode &&
                         snapshot_.leaving.contains(pod.node);
    return deleted ? "As drain.onTimeout is DeleteNode, the node is deleted under its pods when the drain "
                     "runs out of time."
                   : "";
  }

  std::string by_lifting(const Budget& budget, const Flaw& flaw, const Pod& pod) const {
    if (auto way = operators_way_past(snapshot_, budget, pod); !way.empty()) return way;
    const auto starts = [&](const Gate& gate) { return gate.start && covers(gate, pod); };
    if (flaw.follows_role && std::ranges::any_of(snapshot_.policy.gates, starts))
      return "A gate covers the pods, and its start action may move the PDB to another replica.";
    if (pod.owner && pod.owner->kind == "Job") return "The drain waits until the Job's pods have finished.";
    return by_timeout(pod);
  }

  Risk risk_of(const char* name, const std::vector<const Budget*>& budgets, const Verdict& verdict,
               std::string message, std::string remedy) const {
    const bool blocks = verdict.way_out.empty();
    if (blocks) {
      remedy += " Accepting this lets the rollout start, but overrides no PDB: the drain waits there.";
    } else {
      message += " " + verdict.way_out;
    }
    auto objects = workloads_of(snapshot_, verdict.pods);
    for (const auto* budget : budgets)
      objects.push_back(fmt::format("PodDisruptionBudget {}/{}", budget->ns, budget->name));
    std::ranges::sort(objects);
    return {.name = name,
            .severity = blocks ? Severity::Blocker : Severity::Warning,
            .message = std::move(message),
            .remedy = std::move(remedy),
            .objects = std::move(objects),
            .nodes = nodes_of(verdict.pods)};
  }

  Risk never_allows(const Budget& budget, const PodGroup& pods, const Flaw& flaw) const {
    const auto verdict = judge(pods, [&](const Pod& pod) { return by_lifting(budget, flaw, pod); });
    const auto fix = operators_fix(snapshot_, *verdict.pods.front());
    return risk_of(risk_name("BudgetNeverAllows"), {&budget}, verdict,
                   fmt::format("PodDisruptionBudget {}/{} allows no eviction of {}: {}.", budget.ns,
                               budget.name, list_some(workloads_of(snapshot_, verdict.pods)), flaw.cause),
                   fix.empty() ? flaw.remedy : fix);
  }

  Risk overlap(const std::vector<const Budget*>& budgets, const PodGroup& pods) const {
    const auto verdict = judge(pods, [&](const Pod& pod) { return by_timeout(pod); });
    std::vector<std::string> names;
    names.reserve(budgets.size());
    for (const auto* budget : budgets) names.push_back(budget->ns + "/" + budget->name);
    return risk_of(
        risk_name("BudgetsOverlap"), budgets, verdict,
        fmt::format("more than one PodDisruptionBudget ({}) covers {}, and Kubernetes evicts no pod "
                    "that has two.",
                    list_some(names), list_some(workloads_of(snapshot_, verdict.pods))),
        "Delete all but one, or narrow their selectors so that each pod has one.");
  }

  const ClusterSnapshot& snapshot_;
  SurgeRules surge_rules_{snapshot_.workloads, snapshot_.policy.drain};
  // The budgets lie in one vector, so their addresses are in the view's order.
  std::map<const Budget*, PodGroup> held_;  // The moving pods of those that allow nothing now.
  std::map<std::vector<const Budget*>, PodGroup> overlaps_;
  std::unordered_map<const Budget*, PodGroup> covered_;
  std::unordered_map<const Controller*, int> serving_;
};

}  // namespace

std::vector<Risk> budget_risks(const ClusterSnapshot& snapshot) { return BudgetChecker(snapshot).find(); }

}  // namespace repool::diff
