// The course of a schedule. What can go wrong in it is in schedule_incidents.cpp.
#include "tests/faults/simulation/schedule.hpp"

#include <algorithm>
#include <utility>

namespace repool::test {

Lines Schedule::kinds() {
  Lines kinds{"push: count",
              "push: rename",
              "push: template revision",
              "push: version",
              "push: control pool",
              "push: control count",
              "push: static hosts",
              "push: pool added or removed",
              "push: labels",
              "push: reboot token",
              "push: policy",
              "push: encryptSecrets",
              "push: a setting that fails",
              "person: takes a bad setting out",
              "push: cluster left out",
              "push: allowDestroy",
              "faults from the first machine on",
              "cloud servers",
              "workload with a budget",
              "workload with no budget",
              "ordered StatefulSet",
              "hard topology spread",
              "Node goes before its machine",
              "DaemonSet",
              "push: a pool on which pods fail",
              "person: reverts a bad pool",
              "volume slow to detach",
              "status lost",
              "rival source: another branch",
              "rival source: another path",
              "rival source: an older commit",
              "rival source: a force-push",
              "control plane lost",
              "control node down",
              "node comes back",
              "lock between a read and its step",
              "gate says no",
              "runner's clock is wrong",
              "second reconciler acts beside the first",
              "person: puts the cluster back",
              "person: has a lost status written before the destroy",
              "person: sets the version back",
              "person: destroys and adds a lost cluster",
              "person: fixes a host",
              "person: replaces a host"};
  for (const auto& incident : incidents()) kinds.emplace_back(incident.kind);
  return kinds;
}

void Schedule::note(const char* kind, const std::string& detail) {
  happened.insert(kind);
  simulation.tell(kind + (detail.empty() ? "" : ": " + detail));
}

void Schedule::push(const char* kind, const Desired& desired) {
  note(kind, summary(desired));
  simulation.push(desired);
}

void Schedule::push_bad_pool() {
  const auto& apps = world_.api().apps();
  const auto app = std::next(apps.begin(), dice_.between(0, static_cast<int>(apps.size()) - 1))->first;
  world_.api().fail_on(app, author_.rename_compute_pool());
  simulation.tell("its pods fail there: " + app);
  push("push: a pool on which pods fail", author_.manifest());
  ends_in_revert_ = true;
}

void Schedule::push_something() {
  if (ends_in_revert_) return;
  if (dice_.one_in(30)) return push("push: cluster left out", no_clusters());
  if (dice_.one_in(20)) return push("push: allowDestroy", no_clusters({"prod"}));
  if (dice_.one_in(4)) note(author_.edit());
  const char* kind = author_.edit();
  push(kind, author_.manifest());
}

void Schedule::play() {
  world_.cloud.reports_etcd = true;
  if (dice_.one_in(5)) {
    note("cloud servers");
    simulation.real_servers = true;
    world_.cloud.silent_for = 1s;
  }
  simulation.on_eviction = [this](const Pod& pod) { hold_volume(pod); };
  simulation.tell("first commit: " + summary(author_.manifest()));
  simulation.push(author_.manifest());
  if (dice_.one_in(8)) {
    note("faults from the first machine on");
  } else {
    simulation.oracle.require(simulation.run(5min) == "Converged", "S25: the first run does not converge");
    deploy_workloads();
    world_.pass(10s);
    // With no commit, whatever is done to a node is a repair.
    if (dice_.one_in(8)) push_bad_pool();
    if (!dice_.one_in(5)) push_something();
  }
  storm();
  calm();
  if (simulation.oracle.late_locks > 0) happened.insert("lock between a read and its step");
  if (simulation.oracle.nodes_deleted_first > 0) happened.insert("Node goes before its machine");
  if (simulation.refusals > 0) happened.insert("gate says no");
  if (simulation.takeovers > 0) happened.insert("second reconciler acts beside the first");
}

void Schedule::deploy_workloads() {
  if (!simulation.has_api() || !world_.api().apps().empty()) return;
  auto& api = world_.api();
  const Selector on_compute_nodes{{.key = keys::role, .values = {"compute"}}};
  const std::vector<FakeApp> apps{
      {.name = "db", .kind = "StatefulSet", .replicas = dice_.between(1, 3)},
      {.name = "web", .replicas = dice_.between(1, 4), .max_unavailable = dice_.one_in(2) ? "25%" : "50%"}};
  for (auto app : apps) {
    app.start_time = dice_.one_in(3) ? 3s : 1s;
    app.stop_time = 1s;
    app.ordered = app.name == "db" && dice_.one_in(2);
    const bool is_spread = app.name == "web" && dice_.one_in(4);
    if (app.name == "web") app.max_surge = max_surge;
    if (app.ordered) note("ordered StatefulSet");
    if (is_spread) {
      note("hard topology spread");
      app.needs.node_selector = on_compute_nodes;
      app.needs.spread.push_back({keys::hostname, 1, Selector{{.key = "app", .values = {"web"}}}});
    }
    api.deploy(app);
    // With a budget, a spread can hold any drain for good.
    const bool has_budget = !is_spread && dice_.one_in(3);
    if (has_budget) api.add_budget(app.name, app.name, 1);
    note(has_budget ? "workload with a budget" : "workload with no budget",
         std::to_string(app.replicas) + " " + app.name);
  }
  if (dice_.one_in(2)) return;
  note("DaemonSet");
  FakeApp agent{.name = "agent", .kind = "DaemonSet", .start_time = 1s};
  agent.needs.node_selector = on_compute_nodes;
  api.deploy(agent);
}

void Schedule::hold_volume(const Pod& pod) {
  if (!pod.terminates_at || pod.labels.at("app") != "db" || !dice_.one_in(3)) return;
  note("volume slow to detach", pod.name);
  auto& volumes = world_.api().volumes[pod.node];
  volumes.push_back({pod.uid, "default/data-" + pod.name, true});
  world_.after(1s + dice_.up_to(5s), [&volumes, volume = volumes.back()] { std::erase(volumes, volume); });
}

void Schedule::storm() {
  incidents_left_ = dice_.between(2, 10);
  rarity_ = dice_.pick<int>({6, 15, 40});
  simulation.disturb = [this](const PortCall& call, Side side) { return disturb(call, side); };
  for (int runs = dice_.between(2, 5); runs > 0 && simulation.oracle.violations.empty(); --runs) {
    simulation.skew = dice_.one_in(6) ? dice_.pick<Duration>({11min, -11min, 24h * 365}) : 0s;
    if (simulation.skew != 0s)
      note("runner's clock is wrong", std::to_string(simulation.skew.count()) + " ms");
    const auto phase = simulation.run(5s + dice_.up_to(30s));
    deploy_workloads();
    if (dice_.one_in(2)) world_.pass(dice_.up_to(1min));
    try_rival_source();
    between_runs();
    if (leave_files()) {
      note("pod leaves its files");
      push_something();
      storm_lasts_ = 90s;
    }
    if (dice_.one_in(6)) strike_idle_cluster();
    const bool is_at_rest = phase == "Converged" || phase == "Refused" || phase == "gone";
    if (is_at_rest && runs > 1 && dice_.one_in(2)) push_something();
  }
  if (storm_lasts_ > 0s && simulation.oracle.violations.empty()) simulation.run(storm_lasts_);
  simulation.await_rival();
  simulation.disturb = nullptr;
}

// Most calls are a waiting run's reads, and a fault is likelier to matter next to a change.
Fault Schedule::disturb(const PortCall& call, Side side) {
  // The fake is in the middle of its answer, where no other run may come between.
  if (call.asks_gate() && side == Side::After)
    return dice_.one_in(20) ? dice_.pick<Fault>({Fault::Unavailable, Fault::Kill}) : Fault::None;
  if (simulation.has_rival() && dice_.one_in(12)) simulation.make_way();
  const bool matters = call.is_change() || call.is({"read-node", "read-pods", "members", "acquire", "queue"});
  if (incidents_left_ == 0 || !dice_.one_in(matters ? rarity_ : rarity_ * 12)) return Fault::None;
  int total = 0;
  for (const auto& incident : incidents()) total += incident.weight;
  int roll = dice_.between(1, total);
  const auto chosen = std::ranges::find_if(
      incidents(), [&](const Incident& incident) { return (roll -= incident.weight) <= 0; });
  detail_.clear();
  if (!(this->*chosen->cause)()) return Fault::None;
  incidents_left_ = std::max(incidents_left_ - 1, 0);
  note(chosen->kind, detail_.empty() ? simulation.current().name : detail_);
  return std::exchange(fault_, Fault::None);
}

// Nodes also fail, and get data, while no run is at work.
void Schedule::strike_idle_cluster() {
  if (simulation.has_rival()) return;
  const auto& incident =
      *std::ranges::find(incidents(),
                         dice_.pick<bool (Schedule::*)()>(
                             {&Schedule::write_by_host_path, &Schedule::write_to_data_disk,
                              &Schedule::cut_power, &Schedule::hang_host, &Schedule::cut_off_nodes}),
                         &Incident::cause);
  if (!(this->*incident.cause)()) return;
  note(incident.kind, detail_);
  storm_lasts_ = 90s;
}

// Each of these losses is made up for by what the other takes away, so a schedule has only one.
void Schedule::between_runs() {
  const auto* record = find_record(world_.store.records, "prod");
  if (simulation.has_rival() || record == nullptr || !record->initialised || !simulation.has_api() ||
      ends_in_revert_ || simulation.newest().clusters.empty() || happened.contains("status lost") ||
      happened.contains("control plane lost") || happened.contains("push: allowDestroy"))
    return;
  // Only the status leads to a static host that has left the manifest, or to the files of a pod that has
  // gone.
  if (!author_.has_had_hosts() && !happened.contains("pod leaves its files") && dice_.one_in(20)) {
    note("status lost");
    world_.store.records.clear();
    simulation.oracle.count_recovered_replicas();
    if (simulation.real_servers && dice_.one_in(4)) push("push: allowDestroy", no_clusters({"prod"}));
  } else if (dice_.one_in(80)) {
    note("control plane lost");
    for (const auto& [name, machine] : std::map(world_.cloud.machines)) {
      if (machine.identity.role == Role::Control) world_.cloud.lose(name);
    }
  }
}

void Schedule::calm() {
  if (!simulation.oracle.violations.empty()) return;
  simulation.tell("the faults stop");
  lift_obstacles();
  if (ends_in_revert_ && author_.revert()) push("person: reverts a bad pool", author_.manifest());
  if (author_.drop_bad_setting() && !simulation.newest().clusters.empty())
    push("person: takes a bad setting out", author_.manifest());
  see_to_dead_host();
  // Until Kubernetes has noticed a death, all seems well; and until a lease has ended, no refusal is
  // recorded.
  world_.pass(victim_.empty() ? 5s : 40s);
  auto phase = simulation.run(20min);
  for (int answers = 0; answers < 3 && answer_refusal(phase); ++answers) phase = simulation.run(20min);
  simulation.check_ending(phase);
}

void Schedule::lift_obstacles() {
  world_.cloud.failing_joins = 0;
  simulation.refusing_steps.clear();
  for (const auto& undo : undoings_) undo();
}

void Schedule::see_to_dead_host() {
  if (!is_down(victim_)) return;
  const auto& host = world_.cloud.host(victim_).found;
  if (host.login.endpoint.empty() || !host.server_id.empty()) return;
  if (simulation.newest().clusters.empty() || dice_.one_in(2)) {
    note("person: fixes a host", victim_);
    world_.cloud.restore_power(victim_);
  } else {
    author_.replace_host(host.login.endpoint);
    push("person: replaces a host", author_.manifest());
  }
}

// A cluster that is in neither the status nor allowDestroy is not looked for.
bool Schedule::answer_unrecorded_servers(const std::string& phase) {
  const auto newest = simulation.newest();
  const bool says_so = newest.allow_destroy.empty()
                           ? phase == "gone"
                           : simulation.last_message.find("the status has no record") != std::string::npos;
  if (!says_so || !happened.contains("status lost") || world_.cloud.machines.empty()) return false;
  push("person: has a lost status written before the destroy", author_.manifest());
  if (answer_refusal(simulation.run(20min))) simulation.run(20min);
  simulation.push(newest);
  return true;
}

// Does what the message says, if the world shows the message to be true. Any other refusal fails the
// schedule.
bool Schedule::answer_refusal(const std::string& phase) {
  const auto* record = find_record(world_.store.records, "prod");
  const auto is_refused_for = [&](std::string_view risk) {
    return phase == "Refused" && record != nullptr &&
           std::ranges::count(record->risks, risk, &Risk::name) > 0;
  };
  const auto newest = simulation.newest();
  if (is_refused_for("DestroyNotAllowed") && newest == no_clusters()) {
    push("person: puts the cluster back", author_.manifest());
    return true;
  }
  if (newest.clusters.empty()) return answer_unrecorded_servers(phase);
  if (answer_dead_data_node(phase)) return true;
  if (is_refused_for("VersionDowngrade")) {
    author_.restore_newest_version();
    push("person: sets the version back", author_.manifest());
    return simulation.newest() != newest;
  }
  // The cluster was put back in the manifest when its destruction had gone too far.
  const bool lacks_quorum =
      simulation.has_api() && !world_.cloud.etcd().has_quorum() && happened.contains("push: allowDestroy");
  const bool says_so = is_refused_for("ClusterLost") || (phase == "Failed" && lacks_quorum);
  if (!says_so || (simulation.has_api() && !lacks_quorum)) return false;
  push("person: destroys and adds a lost cluster", no_clusters({"prod"}));
  simulation.expect_convergence();
  simulation.push(newest);
  return true;
}

}  // namespace repool::test
