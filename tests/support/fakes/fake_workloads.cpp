// The controllers, the scheduler and the budgets of the in-memory cluster.
#include <algorithm>
#include <tuple>
#include <utility>

#include "tests/support/fakes/fake_cluster.hpp"

namespace repool::test {
namespace {

bool is_of(const Pod& pod, const std::string& app) { return pod.labels.at("app") == app; }

bool has_effect(const Node& node, const std::string& effect) {
  return std::ranges::count(node.metadata.taints, effect, &Taint::effect) > 0;
}

StringMap labels_of(const FakeApp& app) {
  auto labels = app.labels;
  labels["app"] = app.name;
  if (!app.max_surge.empty()) labels[keys::template_hash] = "hash";
  return labels;
}

Owner owner_for(const FakeApp& app) {
  if (app.kind == "Deployment") return {"ReplicaSet", app.name + "-set", app.name + "-set-uid"};
  return {app.kind, app.name, app.name + "-uid"};
}

}  // namespace

Workloads FakeCluster::current_workloads() const {
  Workloads view{.budgets = fixed_budgets, .services = services, .webhooks = webhooks};
  for (const auto& [name, pod] : pods) view.pods.push_back(pod);
  for (const auto& [name, app] : apps_) {
    const Owner top{app.kind, name, name + "-uid"};
    const bool deployment = app.kind == "Deployment";
    if (!deployment && app.kind != "StatefulSet") continue;
    view.controllers.push_back({top.kind,
                                "default",
                                name,
                                top.uid,
                                app.parent,
                                app.replicas,
                                deployment ? app.max_unavailable : "",
                                app.host_paths,
                                app.needs.node_selector,
                                {},
                                app.refusal.empty() && is_at_quota(app) ? "exceeded quota" : app.refusal,
                                app.ordered,
                                labels_of(app),
                                app.min_ready,
                                0,
                                app.max_surge});
    const auto set = owner_for(app);
    if (deployment) view.controllers.push_back({set.kind, "default", set.name, set.uid, top, app.replicas});
  }
  for (const auto& [name, budget] : budgets) {
    const auto& [app, max_unavailable] = budget;
    const int allowed = std::max(available(app) - (apps_.at(app).replicas - max_unavailable), 0);
    view.budgets.push_back({"default", name, std::to_string(allowed),
                            std::vector<LabelRequirement>{{"app", LabelRequirement::Operator::In, {app}}},
                            allowed, "", std::to_string(max_unavailable), apps_.at(app).replicas});
  }
  return view;
}

apply::Eviction FakeCluster::decide_eviction(const Pod& pod) {
  using Outcome = apply::Eviction::Outcome;
  if (!pods.contains(pod.name) || pods.at(pod.name).uid != pod.uid) return {Outcome::Gone};
  if (fails_precondition(pods.at(pod.name))) return {Outcome::Refused, "the object has been modified"};
  auto covering = current_workloads().budgets;
  std::erase_if(covering, [&](const Budget& budget) { return !covers(budget, pod); });
  if (covering.size() > 1) return {Outcome::Refused, "This pod has more than one PodDisruptionBudget"};
  if (!covering.empty() && pods.at(pod.name).ready && covering.front().disruptions_allowed == 0) {
    return {Outcome::Refused, "Cannot evict pod as it would violate the pod's disruption budget."};
  }
  // Kubernetes lets an unready pod go only from a workload that has all the health which its budget asks for.
  if (!covering.empty() && covering.front().disruptions_allowed == 0 &&
      budgets.contains(covering.front().name)) {
    const auto& [app, max_unavailable] = budgets.at(covering.front().name);
    const int desired = apps_.at(app).replicas - max_unavailable;
    if (pods.at(pod.name).phase == PodPhase::Running && (desired == 0 || available(app) < desired))
      return {.outcome = Outcome::Refused,
              .message = "It would violate the pod's disruption budget.",
              .by_budget = true};
  }
  return {Outcome::Accepted};
}

void FakeCluster::terminate(Pod& pod) {
  if (pod.terminates_at) return;
  pod.terminates_at = timeline_.now() + pod.grace_period;
  const auto app = pod.labels.at("app");
  auto& lowest = lowest_available.try_emplace(app, available(app)).first->second;
  lowest = std::min(lowest, available(app));
  timeline_.after(apps_.contains(app) ? apps_.at(app).stop_time : 1s, [this, was = pod] {
    const bool same = pods.contains(was.name) && pods.at(was.name).uid == was.uid;
    if (same && (!has_node(was.node) || node(was.node).readiness != Readiness::Unreachable))
      remove_pod(was.name);
  });
  settle();
}

void FakeCluster::fill_replicas(FakeApp& app) {
  const auto add = [&](const std::string& name) {
    auto claims = app.claims;
    for (auto& claim : claims) claim += app.kind == "StatefulSet" ? "-" + name : "";
    pods.try_emplace(name, Pod{.ns = "default",
                               .name = name,
                               .uid = "pod-" + std::to_string(++serial_),
                               .labels = labels_of(app),
                               .owner = owner_for(app),
                               .claims = claims,
                               .ready_changed = timeline_.now(),
                               .grace_period = app.grace_period,
                               .needs = app.needs,
                               .host_paths = app.host_paths,
                               .never_ready = true,
                               .created = timeline_.now()});
  };
  if (!app.refusal.empty() || app.is_slow) return;
  if (app.kind == "DaemonSet") {
    app.replicas = 0;
    for (const auto& [name, node] : nodes_) {
      if (!matches(app.needs.node_selector, node.metadata.labels) ||
          std::ranges::count(node.metadata.taints, std::string_view(keys::out_of_service), &Taint::key) > 0)
        continue;
      ++app.replicas;
      add(app.name + "-" + name);
      if (auto& pod = pods.at(app.name + "-" + name); std::exchange(pod.node, name).empty()) start(pod, app);
    }
    return;
  }
  if (app.kind != "Deployment") {
    for (int ordinal = 0; ordinal < app.replicas; ++ordinal) {
      const auto name = app.name + "-" + std::to_string(ordinal);
      add(name);
      if (app.ordered && !pods.at(name).ready) break;
    }
    return;
  }
  auto live = std::ranges::count_if(pods, [&](const auto& entry) {
    return is_of(entry.second, app.name) && !entry.second.terminates_at && !entry.second.surge;
  });
  for (; live < app.replicas && !is_at_quota(app); ++live)
    add(app.name + "-x" + std::to_string(1000 + serial_));
}

// Over the nodes that it selects, each as a domain of its own.
bool FakeCluster::keeps_spread(const Pod& pod, const Node& node) const {
  const auto count_on = [&](const std::string& name) {
    return std::ranges::count_if(pods, [&](const auto& entry) {
      const Pod& other = entry.second;
      return other.node == name && other.uid != pod.uid && !other.terminates_at &&
             is_of(other, pod.labels.at("app"));
    });
  };
  return pod.needs.spread.empty() || std::ranges::all_of(nodes_, [&](const auto& entry) {
           return !matches(pod.needs.node_selector, entry.second.metadata.labels) ||
                  count_on(node.name) + 1 - count_on(entry.first) <= pod.needs.spread.front().max_skew;
         });
}

void FakeCluster::schedule(Pod& pod, FakeApp& app) {
  const bool tolerates_all = !pod.needs.tolerations.empty();
  bool is_skewed = false;
  const auto rank = [&](const Node& node) {
    return std::tuple(
        !tolerates_all && has_effect(node, "PreferNoSchedule"),
        std::ranges::count_if(pods, [&](const auto& entry) { return entry.second.node == node.name; }));
  };
  if (!app.first_nodes.empty()) {
    pod.node = node(app.first_nodes.front()).name;
    app.first_nodes.erase(app.first_nodes.begin());
  } else if (!app.fits_nowhere) {
    for (const auto& [name, candidate] : nodes_) {
      if (candidate.readiness != Readiness::Ready || (!tolerates_all && candidate.unschedulable) ||
          has_effect(candidate, "NoSchedule") || !matches(pod.needs.node_selector, candidate.metadata.labels))
        continue;
      if (homes_.contains(pod.name) && homes_.at(pod.name) != name) continue;
      if (!volume_port.admits(pod, name)) continue;
      if (!keeps_spread(pod, candidate)) {
        is_skewed = true;
      } else if (pod.node.empty() || rank(candidate) < rank(nodes_.at(pod.node))) {
        pod.node = name;
      }
    }
  }
  pod.unschedulable = pod.node.empty();
  if (!pod.needs.spread.empty())
    pod.fault = pod.unschedulable && is_skewed ? "fits on no node: topology spread constraints" : "";
  if (!pod.unschedulable) start(pod, app);
}

void FakeCluster::start(Pod& pod, FakeApp& app) {
  pod.phase = PodPhase::Running;
  pod.ready_changed = timeline_.now();
  if (app.local_data) homes_[pod.name] = pod.node;
  if (!app.claims.empty()) volume_port.on_start(pod);
  timeline_.after(app.start_time, [this, &app, was = pod] {
    const bool same = pods.contains(was.name) && pods.at(was.name).uid == was.uid;
    if (!same || !has_node(was.node) || node(was.node).readiness == Readiness::Unreachable) return;
    const auto& labels = node(was.node).metadata.labels;
    if (labels.contains(keys::pool) && labels.at(keys::pool) == app.fails_on) {
      pods.at(was.name).fault = app.fault;
      timeline_.wake();
    } else if (!app.broken_pods.contains(was.name) && !app.broken_pods.contains("*")) {
      set_ready(was.name, true);
      if (app.ordered) settle();
    }
  });
}

void FakeCluster::settle() {
  for (auto& [name, app] : apps_) {
    fill_replicas(app);
    for (auto& [pod_name, pod] : pods) {
      if (is_of(pod, name) && pod.node.empty() && !pod.terminates_at) schedule(pod, app);
    }
  }
  timeline_.wake();
}

FakeApp& FakeCluster::deploy(const FakeApp& app) {
  auto& stored = apps_[app.name] = app;
  settle();
  return stored;
}

FakeApp& FakeCluster::add_app(const FakeApp& app) {
  auto& stored = deploy(app);
  timeline_.pass(app.start_time);
  return stored;
}

Pod& FakeCluster::add_pod(const std::string& name, const std::string& node, const std::string& owner_kind) {
  auto& pod = pods[name] = {
      "default", name, "pod-" + std::to_string(++serial_), this->node(node).name, {{"app", name}}};
  if (!owner_kind.empty()) pod.owner = Owner{owner_kind, name, name + "-uid"};
  pod.phase = PodPhase::Running;
  pod.ready = true;
  timeline_.wake();
  return pod;
}

Pod& FakeCluster::add_job(const std::string& name, const std::string& node, Duration runs_for) {
  auto& pod = add_pod(name, node, "Job");
  pod.ends_by_itself = true;
  timeline_.after(runs_for, [this, name, uid = pod.uid] {
    if (pods.contains(name) && pods.at(name).uid == uid) remove_pod(name);
  });
  return pod;
}

void FakeCluster::place(Pod& pod, const std::string& node) {
  pod.node = node;
  pod.unschedulable = false;
  start(pod, apps_.at(pod.labels.at("app")));
  timeline_.wake();
}

void FakeCluster::remove_pod(const std::string& name) {
  if (pods.contains(name)) volume_port.on_end(pods.at(name));
  pods.erase(name);
  settle();
}

void FakeCluster::set_ready(const std::string& pod, bool ready) {
  pods.at(pod).ready = ready;
  if (ready) volume_port.on_ready(pods.at(pod));
  pods.at(pod).never_ready &= !ready;
  pods.at(pod).ready_changed = timeline_.now();
  timeline_.wake();
}

void FakeCluster::fail_on(const std::string& app, const std::string& pool) {
  apps_.at(app).fails_on = pool;
  apps_.at(app).fault = "keeps crashing";
  for (auto& [name, pod] : pods) {
    if (!pool.empty() || !is_of(pod, app) || pod.unschedulable || std::exchange(pod.fault, "").empty())
      continue;
    if (has_node(pod.node) && node(pod.node).readiness != Readiness::Unreachable) set_ready(name, true);
  }
  settle();
}

void FakeCluster::add_budget(const std::string& name, const std::string& app, int max_unavailable) {
  budgets[name] = {app, max_unavailable};
  timeline_.wake();
}

int FakeCluster::available(const std::string& app) const {
  return static_cast<int>(std::ranges::count_if(pods, [&](const auto& entry) {
    return is_of(entry.second, app) && entry.second.ready && !entry.second.terminates_at;
  }));
}

}  // namespace repool::test
