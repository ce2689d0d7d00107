#include "diff/preflight/checks/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <unordered_set>

#include "diff/state/metadata.hpp"
#include "diff/state/risk_acceptance.hpp"
#include "diff/steps/maintenance.hpp"
#include "model/ipv4.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

class RiskFinder {
 public:
  RiskFinder(const Inventory& inventory, const ClusterPlan& plan)
      : inventory_(inventory), plan_(plan), steps_(plan.steps), machines_(plan.machines) {}

  std::vector<Risk> find() && {
    if (inventory_.spec == nullptr) {
      destruction();
    } else {
      last_compute_node();
      small_network();
      small_pod_range();
      taken_names();
      disruptive_maintenance();
      expiring_certificates();
      evicting_taints();
      balancer_changes();
      unsupported_parts();
      for (auto& risk : version_risks(inventory_, plan_)) risks_.push_back(std::move(risk));
      for (auto& risk : cloud_risks(inventory_, plan_)) risks_.push_back(std::move(risk));
    }
    accept_risks(inventory_.policy, risks_);
    return std::move(risks_);
  }

 private:
  void add(std::string_view name, bool blocks, std::string message) {
    risks_.push_back({std::string(name), blocks ? Severity::Blocker : Severity::Warning, std::move(message)});
  }

  void unsupported(std::string message) {
    add(risk_name("Unsupported"), inventory_.input.target == Target::Real, std::move(message));
  }

  std::size_t recorded_servers() const {
    if (inventory_.input.record == nullptr) return 0;
    const auto is_server = [](const NodeRecord& node) { return node.host.is_server(); };
    return static_cast<std::size_t>(std::ranges::count_if(inventory_.input.record->nodes, is_server));
  }

  void destruction() {
    const auto& name = inventory_.input.name;
    const bool allowed = inventory_.input.desired.allow_destroy.contains(name);
    // With a wrong token none is listed, and only the status would be destroyed.
    const auto nodes = std::max(steps_.size(), allowed ? 0 : recorded_servers());
    if (nodes == 0) return;
    const auto size = counted(nodes, "node");
    if (allowed) {
      add(risk_name("ClusterDestroyed"), false,
          fmt::format(
              "cluster {} will be destroyed, with its {} and all data on them. Its pods are not drained.",
              name, size));
    } else {
      add(risk_name("DestroyNotAllowed"), true,
          fmt::format(
              "cluster {} is gone from the manifest, which would destroy its {}. Put it back, or name it "
              "in the RolloutPolicy's allowDestroy.",
              name, size));
    }
  }

  void last_compute_node() {
    auto left = std::ranges::count_if(inventory_.node_states, [](const NodeState& state) {
      return state.identity.role == Role::Compute && state.joined;
    });
    bool runs_out = false;
    for (const auto& step : steps_) {
      if (step.node.role != Role::Compute) continue;
      const auto* state = inventory_.find(step.node.name);
      const bool counted_already = state != nullptr && state->joined;
      // With the status lost, a Node that has no machine is outgoing, and its successor has its name.
      if (step.action() == Action::CreateNode && (!counted_already || state->wanted_by == nullptr)) ++left;
      if (step.action() != Action::RemoveNode || !counted_already || state->wanted_by != nullptr) continue;
      // One that is dead takes nothing with it, so long as another is to come.
      runs_out |= --left == 0 && removal_of(step) == Removal::Drain;
    }
    const bool ends_with_none =
        left == 0 && std::ranges::any_of(steps_, [](const Step& step) {
          return step.action() == Action::RemoveNode && step.node.role == Role::Compute;
        });
    if (!runs_out && !ends_with_none) return;
    risks_.push_back({.name = risk_name("LastComputeNode"),
                      .message = "the cluster's last compute node goes.",
                      .objects = {"Cluster " + inventory_.input.name}});
  }

  std::vector<const Step*> new_names() const {
    std::vector<const Step*> fresh;
    for (const auto& step : steps_) {
      if (step.action() == Action::CreateNode && inventory_.find(step.node.name) == nullptr)
        fresh.push_back(&step);
    }
    return fresh;
  }

  void small_network() {
    const auto& network = inventory_.spec->network;
    const auto range = parse_range(network);
    if (!range || machines_.peak == machines_.now) return;
    const auto addresses = std::max<std::int64_t>(range->size() - 2, 0);
    const int peak = machines_.peak;
    if (peak <= addresses) return;
    add(risk_name("NetworkTooSmall"), true,
        fmt::format(
            "this rollout peaks at {} machines, and network {} has addresses for {}. Replace fewer nodes "
            "in one commit.",
            peak, network, addresses));
  }

  void small_pod_range() {
    const auto& network = inventory_.spec->settings.network;
    const auto room = pod_range_capacity(network.pod_range);
    // Only where repool is sure to be the one that shares it out.
    const bool ours =
        inventory_.input.target == Target::Real || std::ranges::all_of(inventory_.spec->pools, is_static);
    if (!ours || !network.routed || machines_.peak == machines_.now || machines_.peak <= room) return;
    add(risk_name("NetworkTooSmall"), true,
        fmt::format(
            "this rollout peaks at {} machines, and podRange {} has a /{} for {}. Replace fewer nodes in one "
            "commit, or give a new cluster a wider podRange.",
            machines_.peak, network.pod_range, node_pod_prefix, room));
  }

  void disruptive_maintenance() {
    std::vector<std::string> undrained;
    bool stops_api = false;
    for (const auto& step : steps_) {
      if (skips_drain(step)) undrained.push_back(step.node.name);
      stops_api |= may_stop_api(step);
    }
    if (stops_api) {
      add(risk_name("ApiDowntime"), false,
          "with fewer than three control nodes, the API is down while one of them restarts. Pods keep "
          "running.");
    }
    if (undrained.empty()) return;
    add(risk_name("DrainSkipped"), false,
        fmt::format(
            "no other node can take the pods of {}, so they stay while it is worked on, and may restart.",
            list_some(undrained)));
  }

  void expiring_certificates() {
    for (const auto& state : inventory_.node_states) {
      if (!certificates_are_due(inventory_, state)) continue;
      add(risk_name("CertificatesExpiring"), false,
          fmt::format(
              "the certificates of control node {} expire on {:.10}. Unless it is renewed or removed by "
              "then, its API server and its etcd member stop working.",
              state.identity.name, format_time(*state.known.certificates_expire)));
    }
  }

  void taken_names() {
    std::unordered_set<std::string_view> existing;
    for (const auto& node : inventory_.input.observation.nodes) existing.insert(node.name);
    for (const auto* step : new_names()) {
      if (!existing.contains(step->node.name)) continue;
      add(risk_name("NameTaken"), true,
          fmt::format("a Node named {} exists and is not repool's. Remove it, or rename pool {}.",
                      step->node.name, step->node.pool));
    }
  }

  void evicting_taints() {
    std::set<std::string> pools;
    for (const auto& step : steps_) {
      if (step.action() != Action::UpdateNode) continue;
      const auto& current = inventory_.find(step.node.name)->node->metadata;
      if (!adds_no_execute_taint(current, step.get<UpdateNode>().metadata) ||
          !pools.insert(step.node.pool).second)
        continue;
      add(risk_name("NoExecuteTaint"), false,
          fmt::format(
              "pool {} gets a NoExecute taint, so Kubernetes deletes the pods that do not tolerate it, all "
              "at once and past their PodDisruptionBudgets. Rename the pool to have them drained instead.",
              step.node.pool));
    }
  }

  void balancer_changes() {
    if (inventory_.input.record == nullptr) return;
    const auto wanted = describe(inventory_.spec->load_balancers);
    for (const auto& [name, front] : inventory_.input.record->load_balancers) {
      if (!wanted.contains(name)) {
        add(risk_name("LoadBalancerChange"), false,
            fmt::format("load balancer {} goes, and with it {}.", name, front));
      } else if (wanted.at(name) != front) {
        add(risk_name("LoadBalancerChange"), false,
            fmt::format("load balancer {} changes from {} to {}.", name, front, wanted.at(name)));
      }
    }
  }

  void unsupported_parts() {
    const auto& spec = *inventory_.spec;
    const bool in_sandbox = inventory_.input.target == Target::Sandbox;
    for (const auto& [name, front] : spec.load_balancers) {
      unsupported(fmt::format("repool cannot build load balancer {}{}.", name,
                              in_sandbox ? "" : "; the plan covers its machines, but not its roles or DNS"));
    }
    const bool installs = std::ranges::any_of(steps_, [](const Step& step) {
      const bool on_host = maintenance_of(step).upgrade ||
                           (step.action() == Action::CreateNode && step.node.role != Role::LoadBalancer);
      return on_host && version_of(step).minor < oldest_installable_minor;
    });
    if (installs && !in_sandbox)
      unsupported(fmt::format("repool installs Kubernetes 1.{} and later only.", oldest_installable_minor));
    for (const auto& pool : spec.pools) {
      if (pool.min_count == pool.max_count) continue;
      add(risk_name("Unsupported"), false,
          fmt::format("pool {} is not scaled with load; it is held between {} and {} nodes.", pool.name,
                      pool.min_count, pool.max_count));
    }
  }

  const Inventory& inventory_;
  const ClusterPlan& plan_;
  const std::vector<Step>& steps_;
  MachineCounts machines_;
  std::vector<Risk> risks_;
};

}  // namespace

std::vector<Risk> risks_of(const Inventory& inventory, const ClusterPlan& plan) {
  return RiskFinder(inventory, plan).find();
}

}  // namespace repool::diff
