#include "apply/status/acceptances.hpp"

#include <algorithm>
#include <set>

namespace repool::apply {
namespace {

std::set<std::string_view> nodes_to_disrupt(const ClusterRecord& record) {
  std::set<std::string_view> names;
  for (const auto& node : record.nodes) {
    if (node.outgoing || node.service_due) names.insert(node.identity.name);
  }
  return names;
}

bool begins_rollout(const ClusterRecord& record, const ClusterRecord& before) {
  return record.target_version != before.target_version ||
         !std::ranges::includes(nodes_to_disrupt(before), nodes_to_disrupt(record));
}

}  // namespace

std::vector<Acceptance> acceptances_for(const ClusterRecord& record, const ClusterRecord* before,
                                        const SourceRevision& source_revision) {
  std::vector<Acceptance> acceptances;
  if (before != nullptr && !begins_rollout(record, *before)) acceptances = before->acceptances;
  for (const auto& risk : record.risks) {
    if (is_accepted(risk) && std::ranges::count(acceptances, risk.name, &Acceptance::risk) == 0)
      acceptances.push_back(
          {risk.name, risk.waiver == Waiver::Forced, source_revision.commit, source_revision.author});
  }
  std::ranges::sort(acceptances, {}, &Acceptance::risk);
  return acceptances;
}

}  // namespace repool::apply
