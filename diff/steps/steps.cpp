#include "diff/steps/steps.hpp"

#include <algorithm>

#include "diff/guards/repairs.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/steps/cluster_tasks.hpp"
#include "diff/steps/etcd_upgrade.hpp"
#include "diff/steps/maintenance.hpp"
#include "diff/steps/reasons.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

Removal removal_for(const Inventory& inventory, const NodeState& state) {
  if (inventory.spec == nullptr) return Removal::Destroy;
  if (state.machine == nullptr || state.node == nullptr) return Removal::Leftover;
  if (!state.has_worked() || (state.lost_etcd && state.wanted_by != nullptr && state.answers()))
    return Removal::Discard;
  return state.health == Health::Dead ? Removal::Fence : Removal::Drain;
}

HostTasks host_tasks_for(const Inventory& inventory, const NodeState& state) {
  if (state.busy() || state.unfinished()) return {};
  // A new mesh would cut a stray node off.
  return {.update_mesh =
              state.host_says(&HostState::mesh_outdated) && state.machine->running && !inventory.has_stray,
          .reinstate = state.withdrawn() && state.etcd != nullptr && state.wanted_by != nullptr,
          .approve_certificate = state.host_says(&HostState::awaits_certificate),
          .encrypt_secrets = encrypts_secrets(inventory, state),
          .back_up = inventory.input.target != Target::Sandbox && takes_scheduled_backup(inventory, state)};
}

Step removal_step(const Inventory& inventory, const NodeState& state, std::string reason) {
  RemoveNode remove{.removal = removal_for(inventory, state),
                    .registration = {.version = inventory.version, .was_locked = state.was_locked},
                    .joined = state.joined,
                    .superseded = state.superseded,
                    .written_paths = inventory.written_paths(state),
                    .drain_marks = inventory.drain_marks(state),
                    .for_age = state.too_old};
  const auto* pool = inventory.recorded_pool(state.identity);
  if (state.node == nullptr && pool != nullptr) remove.registration.metadata = pool->metadata;
  if (inventory.spec != nullptr && state.wanted_by == nullptr)
    remove.host_tasks = host_tasks_for(inventory, state);
  return {std::move(remove), state.identity, std::move(reason)};
}

// A start-up taint of the manifest's is set when the Node is made, and never again.
NodeMetadata with_managed_again(const NodeMetadata& present, const NodeMetadata& wanted) {
  auto updated = with_managed(present, wanted);
  std::erase_if(updated.taints, [&](const Taint& taint) {
    return is_startup_taint(taint) && std::ranges::count(present.taints, taint) == 0;
  });
  return updated;
}

bool is_back_after_repair(const Node& node) {
  return node.readiness == Readiness::Ready && node.metadata.annotations.contains(keys::repair);
}

std::optional<Step> update_step(const Inventory& inventory, const NodeState& state,
                                const NodeMetadata& wanted) {
  const Node& node = *state.node;
  const auto tasks = host_tasks_for(inventory, state);
  const bool edited = updated_node(node, wanted) != node;
  if (!edited && !tasks.any()) return std::nullopt;
  const auto unmarked = without_marks(node);
  auto changes = describe_changes(unmarked.metadata, with_managed_again(unmarked.metadata, wanted));
  if (tasks.reinstate || (unmarked != node && !is_in_maintenance(node)))
    changes.insert(changes.begin(), "wanted again, so its removal is undone");
  if (is_back_after_repair(node)) changes.insert(changes.begin(), "Ready again, so its repair is over");
  if (tasks.update_mesh) changes.emplace_back("bring its mesh peers and API proxy up to date");
  if (tasks.approve_certificate) changes.emplace_back("approve its kubelet's serving certificate");
  if (tasks.encrypt_secrets) changes.emplace_back("encrypt the cluster's Secrets in etcd");
  if (tasks.back_up) changes.emplace_back("take the scheduled etcd snapshot");
  return Step{UpdateNode{wanted, tasks}, state.identity,
              changes.empty() ? "restore repool's own labels and annotations" : list_some(changes, 6)};
}

// What the nodes of a pool have in common.
struct NodeTemplate {
  NodeTemplate(const Inventory& inventory, const Pool& given)
      : pool(&given),
        metadata(wanted_metadata(*inventory.spec, given)),
        version(given.role == Role::Control ? inventory.newest_version : inventory.target_version),
        first(identity_of(inventory.input.name, given, 1, version)) {}

  MachineIdentity identity_for(const DesiredNode& desired_node) const {
    if (desired_node.predecessor != nullptr) return successor_of(desired_node.predecessor->identity);
    return desired_node.host.empty()
               ? renumbered(first, desired_node.ordinal)
               : identity_of(first.cluster, *pool, desired_node.ordinal, version, desired_node.host);
  }

  const Pool* pool;
  NodeMetadata metadata;
  // No kubelet may be newer than an API server. All but control nodes are made after the control plane's
  // upgrade.
  Version version;
  MachineIdentity first;
};

void add_desired_node_steps(const Inventory& inventory, const Reasons& reasons,
                            const NodeTemplate& node_template, const DesiredNode& desired_node,
                            std::vector<Step>& steps) {
  const NodeState* state = desired_node.state;
  const bool replace = state != nullptr && needs_replacing(inventory, *state);
  const bool keep = state != nullptr && !replace;
  if (keep && state->node != nullptr) {
    if (auto update = update_step(inventory, *state, node_template.metadata))
      steps.push_back(std::move(*update));
    if (state->joined) {
      if (auto restart = restart_step(inventory, *state)) steps.push_back(std::move(*restart));
      if (auto etcd = etcd_upgrade_step(inventory, *state)) steps.push_back(std::move(*etcd));
      if (auto maintenance = maintenance_step(inventory, *state)) steps.push_back(std::move(*maintenance));
      return;
    }
  }
  const bool registers_again = keep && state->joined;
  CreateNode change{desired_node.pool->machine,
                    {node_template.metadata, node_template.version, registers_again && state->was_locked}};
  change.machine.endpoint = desired_node.host;
  Step create{std::move(change), keep ? state->identity : node_template.identity_for(desired_node)};
  if (replace) {
    steps.push_back(removal_step(inventory, *state, repair_reason(inventory, *state)));
    create.reason = "repair: " + steps.back().reason;
  } else if (registers_again) {
    create.reason = "its Node is gone, so its machine registers again";
  } else {
    create.reason = reasons.for_creation(desired_node, create.node);
  }
  steps.push_back(std::move(create));
  const auto version = keep && state->version ? *state->version : node_template.version;
  if (version < inventory.target_version)
    steps.push_back(later_upgrade_step(inventory, *desired_node.pool, steps.back().node, version));
}

}  // namespace

std::vector<Step> list_steps(const Inventory& inventory) {
  std::vector<Step> steps;
  const Reasons reasons(inventory);
  std::optional<NodeTemplate> node_template;
  for (const auto& desired_node : inventory.desired_nodes) {
    if (!node_template || node_template->pool != desired_node.pool)
      node_template.emplace(inventory, *desired_node.pool);
    add_desired_node_steps(inventory, reasons, *node_template, desired_node, steps);
  }
  for (const auto& state : inventory.node_states) {
    if (state.wanted_by != nullptr) continue;
    steps.push_back(removal_step(inventory, state, reasons.for_outgoing(state)));
  }
  return steps;
}

Node updated_node(const Node& node, const NodeMetadata& wanted) {
  // The marks of work in place are for its own step to take off.
  Node updated = is_in_maintenance(node) ? node : without_marks(node);
  if (is_back_after_repair(node)) updated.metadata.annotations.erase(keys::repair);
  updated.metadata = with_managed_again(updated.metadata, wanted);
  return updated;
}

}  // namespace repool::diff
