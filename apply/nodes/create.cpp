#include "apply/nodes/create.hpp"

#include <fmt/format.h>

#include "apply/nodes/etcd_membership.hpp"
#include "diff/state/metadata.hpp"

namespace repool::apply {
namespace {

bool is_cloud_server(const NodeAction& action) {
  return action.host != nullptr && action.host->found.is_server();
}

Machine machine_for(Pass& pass, const ActionContext& context, const NodeAction& action) {
  const Step& step = *action.step;
  // A run that was killed may have left a server off, or without its disk.
  if (is_cloud_server(action) && !action.host->says(&HostState::prepared))
    return context.machines().create(step.node, machine_of(step), pass.only_while());
  if (action.machine != nullptr) return *action.machine;
  auto machine = context.machines().create(step.node, machine_of(step), pass.only_while());
  pass.did(machine_of(step).endpoint.empty()
               ? fmt::format("created machine {}: {}", action.name(), step.reason)
               : fmt::format("claimed host {} as {}", machine_of(step).endpoint, action.name()));
  return machine;
}

void create_node(Pass& pass, const ActionContext& context, const NodeAction& action) {
  const Step& step = *action.step;
  // On a real host the next call takes minutes.
  const bool is_host = !machine_of(step).endpoint.empty() || is_cloud_server(action);
  const auto machine = machine_for(pass, context, action);
  if (!pass.may_go_on() || machine.booting) return;
  if (step.hold) {
    context.hosts().kubeadm.prepare(machine, version_of(step));
    return pass.did(fmt::format("prepared the host of {}", action.name()));
  }
  if (!pass.has_api()) {
    if (is_host) pass.note(fmt::format("installing and starting the control plane on {}", action.name()));
    context.hosts().kubeadm.initialise(machine, version_of(step));
    pass.did(fmt::format("started the control plane on {}", action.name()));
  } else if (!may_join(pass, context, action)) {
    return;
  }
  // A join that begins again stops whatever the failed one had started.
  if (action.node != nullptr ? !pass.read_unlocked(*action.node) : !pass.may_go_on()) return;
  NodeMetadata theirs;
  if (registration_of(step).was_locked) theirs.labels[keys::lock] = "true";
  if (is_host && pass.has_api()) pass.note(fmt::format("joining node {}", action.name()));
  context.hosts().kubeadm.join(machine, version_of(step),
                               diff::with_managed(theirs, registration_of(step).metadata));
  // The view may not show it yet, and the next pass would take it for missing.
  const auto node = pass.has_api() ? pass.api().read_node(action.name()) : std::nullopt;
  pass.did(node ? &*node : nullptr, event_reasons::joined,
           fmt::format("joined node {}{}", action.name(),
                       registration_of(step).was_locked ? ", with the lock that its deleted Node had" : ""));
}

}  // namespace

void create_nodes(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& actions) {
  Tasks tasks;
  for (const auto& action : actions) tasks.emplace_back([&] { create_node(pass, context, action); });
  pass.change(tasks);
}

}  // namespace repool::apply
