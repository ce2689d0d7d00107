#include "tests/fakes/fake_cloud.hpp"

#include <algorithm>

#include "model/error.hpp"

namespace repool::test {

std::vector<Machine> FakeCloud::list(const std::string& cluster) {
  return timeline_.call("list " + cluster, [&] {
    std::vector<Machine> own;
    for (const auto& [name, machine] : machines) {
      if (machine.identity.cluster == cluster) own.push_back(machine);
    }
    return own;
  });
}

Machine FakeCloud::create(const MachineIdentity& identity, const MachineSpec& spec) {
  return timeline_.call("create " + alias(identity.name), [&] {
    const auto [entry, added] =
        machines.try_emplace(identity.name, Machine{std::to_string(++serial_), identity, timeline_.now()});
    if (entry->second.identity != identity) throw Error("another machine is named " + identity.name);
    if (added) timeline_.effects.push_back("create " + alias(identity.name));
    if (added && spec.server_type.starts_with("broken")) broken_ids_.insert(entry->second.id);
    return entry->second;
  });
}

bool FakeCloud::exists(const Machine& machine) const {
  return machines.contains(machine.identity.name) && machines.at(machine.identity.name).id == machine.id;
}

// Kubernetes takes a while to notice that a kubelet has stopped.
void FakeCloud::silence(const Machine& machine) {
  const auto& name = machine.identity.name;
  const auto entry = clusters_.find(machine.identity.cluster);
  if (entry == clusters_.end() || !entry->second->has_node(name)) return;
  timeline_.after(40s, [api = entry->second, was = entry->second->node(name)] {
    if (api->has_node(was.name) && api->node(was.name).uid == was.uid)
      api->set_readiness(was.name, Readiness::Unreachable);
  });
}

void FakeCloud::power_off(const Machine& machine) {
  timeline_.call("power-off " + alias(machine.identity.name), [&] {
    if (!exists(machine)) return;
    timeline_.effects.push_back("power-off " + alias(machine.identity.name));
    machines.at(machine.identity.name).running = false;
    silence(machine);
  });
}

void FakeCloud::check_deletion(const Machine& machine) {
  const auto& name = machine.identity.name;
  const auto entry = clusters_.find(machine.identity.cluster);
  if (entry == clusters_.end() || !entry->second->has_node(name)) return;
  if (is_locked(entry->second->node(name)))
    timeline_.violations.push_back("destroyed the locked " + alias(name));
  for (const auto& [pod_name, pod] : entry->second->pods) {
    const bool resident =
        pod.mirror || pod.phase == PodPhase::Finished || (pod.owner && pod.owner->kind == "DaemonSet");
    if (pod.node != name || resident || pods_may_die) continue;
    timeline_.violations.push_back("destroyed " + alias(name) + " under " + pod_name);
  }
}

void FakeCloud::destroy(const Machine& machine) {
  timeline_.call("destroy " + alias(machine.identity.name), [&] {
    if (!exists(machine)) return;
    check_deletion(machine);
    timeline_.effects.push_back("destroy " + alias(machine.identity.name));
    erase(machine);
  });
}

void FakeCloud::erase(const Machine& machine) {
  const auto identity = machine.identity;
  silence(machine);
  machines.erase(identity.name);
  const bool has_control = std::ranges::any_of(machines, [&](const auto& entry) {
    return entry.second.identity.cluster == identity.cluster && entry.second.identity.role == Role::Control;
  });
  if (!has_control && clusters_.contains(identity.cluster))
    ended_.push_back(clusters_.extract(identity.cluster).mapped());
}

std::shared_ptr<apply::Cluster> FakeCloud::connect(const std::string& cluster) {
  return timeline_.call("connect " + cluster,
                        [&] { return clusters_.contains(cluster) ? clusters_.at(cluster) : nullptr; });
}

void FakeCloud::initialise(const Machine& machine, const Version& /*version*/) {
  timeline_.call("initialise " + alias(machine.identity.name), [&] {
    if (clusters_.try_emplace(machine.identity.cluster, std::make_shared<FakeCluster>(timeline_)).second) {
      timeline_.effects.push_back("initialise " + alias(machine.identity.name));
    }
  });
}

void FakeCloud::join(const Machine& machine, const Version& version, const NodeMetadata& metadata) {
  const auto& name = machine.identity.name;
  timeline_.call("join " + alias(name), [&] {
    if (!exists(machine) || !clusters_.contains(machine.identity.cluster)) throw Error("cannot join " + name);
    const auto api = clusters_.at(machine.identity.cluster);
    if (api->has_node(name)) return;
    timeline_.effects.push_back("join " + alias(name));
    api->register_node(name, metadata, to_string(version));
    if (broken_ids_.contains(machine.id)) return;
    timeline_.after(boot_time, [this, api, machine] {
      if (!exists(machine) || !api->has_node(machine.identity.name)) return;
      timeline_.effects.push_back("ready " + alias(machine.identity.name));
      api->set_readiness(machine.identity.name, Readiness::Ready);
    });
  });
}

Lines FakeCloud::aliases() const {
  Lines names;
  for (const auto& [name, machine] : machines) names.push_back(alias(name));
  std::ranges::sort(names);
  return names;
}

void FakeCloud::lose(const std::string& machine_alias) {
  const auto entry =
      std::ranges::find(machines, machine_alias, [](const auto& pair) { return alias(pair.first); });
  if (entry == machines.end()) throw std::logic_error("the test names no such machine: " + machine_alias);
  erase(Machine(entry->second));
}

}  // namespace repool::test
