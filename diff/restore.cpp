#include "diff/restore.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "diff/preflight/checks/plan.hpp"
#include "diff/state/records.hpp"
#include "diff/steps/steps.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

// Null unless it is a static host that has been asked, and does not answer.
const Candidate* silent_candidate(const Inventory& inventory, const Step& step) {
  const auto& candidates = inventory.input.observation.hosts.candidates;
  const auto host = candidates.find(machine_of(step).endpoint);
  return host != candidates.end() && host->second.contact != Contact::Answers ? &host->second : nullptr;
}

// A later run has to come to the same node.
std::optional<Step> first_control_node(const Inventory& inventory, const std::string& begun_on) {
  auto steps = list_steps(inventory);
  std::erase_if(steps, [](const Step& step) {
    return step.action() != Action::CreateNode || step.node.role != Role::Control;
  });
  const auto first = std::ranges::min_element(steps, {}, [&](const Step& step) {
    return std::tuple(step.node.name != begun_on, inventory.find(step.node.name) == nullptr,
                      silent_candidate(inventory, step) != nullptr);
  });
  return first == steps.end() ? std::nullopt : std::optional(*first);
}

// No kubelet may be newer than its API server, and an upgrade may have been under way.
Version newest_recorded_version(const Inventory& inventory) {
  auto version = inventory.version;
  if (inventory.input.record == nullptr) return version;
  for (const auto& node : inventory.input.record->nodes)
    version = std::max(version, node.version.value_or(version));
  return version;
}

// The commit is not applied by a restore, so all else stays as it was recorded.
ClusterRecord record_with(const ClusterInput& input, const Step& step) {
  const auto updated = updated_record(input, {.name = input.name, .steps = {step}});
  auto record = record_or_blank(input.record, input.name);
  if (!record.initialised) {
    record.manifest = updated.manifest;
    record.version = updated.version;
    record.network = updated.network;
    record.pod_network = updated.pod_network;
    // From now on no run puts an empty cluster in its place.
    record.initialised = true;
  }
  record.providers = updated.providers;
  const auto& node = *std::ranges::find(updated.nodes, step.node, &NodeRecord::identity);
  std::erase_if(record.nodes, [&](const NodeRecord& old) {
    return old.identity.name == step.node.name ||
           (!machine_of(step).endpoint.empty() && old.host.login.endpoint == machine_of(step).endpoint);
  });
  record.nodes.push_back({.identity = node.identity, .exists = node.exists, .host = node.host});
  const auto is_its_pool = [&](const PoolRecord& pool) { return describes(pool, step.node); };
  std::erase_if(record.pools, is_its_pool);
  std::ranges::copy_if(updated.pools, std::back_inserter(record.pools), is_its_pool);
  return record;
}

}  // namespace

RestorePlan plan_restore(const ClusterInput& input, const std::string& begun_on) {
  // The steps and the refusals are those of the cluster as it will be.
  auto observation = input.observation;
  observation.has_api = true;
  const ClusterInput restored{input.name, input.desired, input.record, observation, input.target};
  const Inventory inventory(restored);
  RestorePlan plan;
  for (const auto& risk : forbidden_changes(inventory)) plan.refusals.push_back(risk.message);
  if (inventory.policy.checks_only)
    plan.refusals.emplace_back("nothing is changed while the RolloutPolicy has the mode Preflight.");
  if (const auto& host = inventory.silent_candidate;
      host && (input.record == nullptr || !input.record->initialised)) {
    plan.refusals.push_back(
        fmt::format("host {} does not answer, and with no status it may hold the control plane. If it "
                    "is lost, see that it stays off, and take it out of the manifest.",
                    *host));
  }
  if (!plan.refusals.empty()) return plan;
  auto step = first_control_node(inventory, begun_on);
  if (!step) return {.refusals = {"the manifest has no control node to restore on."}};
  if (const auto* host = silent_candidate(inventory, *step)) {
    return {.refusals = {fmt::format("there is no control host to restore on: {} does not answer ({}).",
                                     machine_of(*step).endpoint, host->problem)}};
  }
  step->as<CreateNode>()->registration.version = newest_recorded_version(inventory);
  return {.step = step, .record = record_with(restored, *step)};
}

void forget_reinstalled(ClusterRecord& record, const HostSurvey& hosts,
                        const std::vector<std::string>& endpoints) {
  for (auto& node : record.nodes) {
    const auto& endpoint = node.host.login.endpoint;
    const auto state = hosts.states.find(node.identity.name);
    const auto candidate = hosts.candidates.find(endpoint);
    const bool changed =
        (state != hosts.states.end() && state->second.contact == Contact::KeyChanged) ||
        (candidate != hosts.candidates.end() && candidate->second.contact == Contact::KeyChanged);
    if (!changed || node.identity.role != Role::Control || std::ranges::count(endpoints, endpoint) == 0)
      continue;
    node = {.identity = node.identity, .version = node.version, .host = {.login = node.host.login}};
  }
}

ClusterRecord without_lost_nodes(ClusterRecord record, const ClusterSpec& spec, const HostSurvey& hosts) {
  std::vector<NodeRecord> nodes;
  for (auto& node : record.nodes) {
    const auto state = hosts.states.find(node.identity.name);
    const bool answers = state != hosts.states.end() && state->second.contact == Contact::Answers;
    const auto has_it = [&](const Pool& pool) { return pool.logins.contains(node.host.login.endpoint); };
    if (node.identity.role != Role::Control || answers) {
      nodes.push_back(std::move(node));
    } else if (std::ranges::any_of(spec.pools, has_it)) {
      nodes.push_back(
          {.identity = node.identity, .host = {.login = node.host.login, .host_key = node.host.host_key}});
    }
  }
  record.nodes = std::move(nodes);
  return record;
}

}  // namespace repool::diff
