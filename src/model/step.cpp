#include "model/step.hpp"

namespace repool {
namespace {

template <typename Kind, typename Value>
Value field_or_default(const Step& step, Value Kind::*field) {
  const auto* change = step.as<Kind>();
  return change == nullptr ? Value{} : change->*field;
}

}  // namespace

std::optional<Removal> removal_of(const Step& step) {
  const auto* remove = step.as<RemoveNode>();
  return remove == nullptr ? std::nullopt : std::optional(remove->removal);
}

Maintenance maintenance_of(const Step& step) { return field_or_default(step, &UpgradeNode::maintenance); }

HostTasks host_tasks_of(const Step& step) {
  const auto* remove = step.as<RemoveNode>();
  return remove == nullptr ? field_or_default(step, &UpdateNode::host_tasks) : remove->host_tasks;
}

Restart restart_of(const Step& step) { return field_or_default(step, &UpdateNode::restart); }

std::optional<Version> etcd_upgrade_of(const Step& step) { return field_or_default(step, &UpdateNode::etcd); }

const MachineSpec& machine_of(const Step& step) {
  static const MachineSpec none;
  const auto* create = step.as<CreateNode>();
  return create == nullptr ? none : create->machine;
}

const Registration& registration_of(const Step& step) {
  const auto* create = step.as<CreateNode>();
  return create == nullptr ? step.get<RemoveNode>().registration : create->registration;
}

const Version& version_of(const Step& step) {
  const auto* upgrade = step.as<UpgradeNode>();
  return upgrade == nullptr ? registration_of(step).version : upgrade->version;
}

bool is_held_by_lock(const Step& step) { return step.hold && step.hold->reason == wait_reasons::locked; }
bool prepares_host(const Step& step) { return field_or_default(step, &CreateNode::prepare); }
bool skips_drain(const Step& step) { return field_or_default(step, &UpgradeNode::skip_drain); }
bool may_stop_api(const Step& step) {
  return field_or_default(step, &UpgradeNode::may_stop_api) ||
         field_or_default(step, &UpdateNode::may_stop_api);
}
bool is_superseded(const Step& step) { return field_or_default(step, &RemoveNode::superseded); }

bool drains_node(const Step& step) {
  const auto removal = removal_of(step);
  return removal && removal != Removal::Leftover && removal != Removal::Destroy;
}

bool outlasts_node(const Step& step) {
  return removal_of(step) == Removal::Leftover && !step.get<RemoveNode>().drain_marks.empty();
}

bool is_disruption(const Step& step) {
  return removal_of(step) == Removal::Drain || maintenance_of(step).any();
}

std::string to_string(Action action) {
  switch (action) {
    case Action::CreateNode:
      return "create-node";
    case Action::UpgradeNode:
      return "upgrade-node";
    case Action::UpdateNode:
      return "update-node";
    case Action::RemoveNode:
      return "remove-node";
  }
  return {};
}

}  // namespace repool
