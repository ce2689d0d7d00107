#include "report/canary.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/text.hpp"

namespace repool::report {

std::string rollout_note(const RolloutPlan& rollout) {
  std::vector<std::string> parts;
  if (const auto& canary = rollout.canary) {
    parts.push_back(
        fmt::format("Canary: {} first, then a soak of {}{}.",
                    rollout.first_nodes.empty() ? counted(static_cast<std::size_t>(canary->nodes), "node")
                                                : list_some(rollout.first_nodes),
                    format_duration(canary->soak), canary->needs_approval ? " and an approval" : ""));
  }
  if (!rollout.checks.empty())
    parts.push_back(fmt::format("Checks before each node: {}.", list_some(rollout.checks, 10)));
  return join(parts, " ");
}

void add_rollout(Json& cluster, const RolloutPlan& rollout) {
  if (const auto& canary = rollout.canary) {
    cluster["canary"] = {{"nodes", rollout.first_nodes},
                         {"soak", format_duration(canary->soak)},
                         {"approval", canary->needs_approval}};
  }
  if (!rollout.checks.empty()) cluster["checks"] = rollout.checks;
}

std::string approval_note(const ClusterRecord& record) {
  if (!record.rollout || !record.rollout->canary || record.rollout->canary->approved_by.empty()) return "";
  return fmt::format("{} approved the canary of commit {:.7}", record.rollout->canary->approved_by,
                     record.rollout->commit);
}

}  // namespace repool::report
