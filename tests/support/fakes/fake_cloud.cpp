#include "tests/support/fakes/fake_cloud.hpp"

#include <algorithm>

#include "model/error.hpp"

namespace repool::test {

std::vector<Machine> FakeCloud::list(const std::string& cluster) {
  return timeline_.call("list " + cluster, [&] {
    std::vector<Machine> own;
    for (const auto& [name, machine] : machines) {
      const auto& found = hosts_.at(machine.id).found;
      const bool is_known = found.server_id.empty() ? found.login.endpoint.empty() ||
                                                          context.endpoints.contains(found.login.endpoint)
                                                    : context.providers.contains(providers_.at(machine.id));
      if (machine.identity.cluster == cluster && is_known) own.push_back(machine);
    }
    return own;
  });
}

CloudSurvey FakeCloud::survey(const std::string& cluster) {
  return timeline_.call("survey " + cluster, [&] {
    auto survey = surveyed;
    for (const auto& [key, firewall] : firewalls) {
      if (context.providers.contains(key.first)) survey.firewalls.push_back(firewall);
    }
    return survey;
  });
}

void FakeCloud::update_firewalls(const std::string& /*cluster*/, const std::string& provider,
                                 const FirewallSources& sources, const Recheck& recheck) {
  recheck();
  timeline_.call("update-firewall " + provider, [&] {
    timeline_.effects.push_back("update-firewall " + provider);
    for (auto& [key, firewall] : firewalls) {
      if (key.first != provider) continue;
      firewall.sources = sources_for(firewall.role, sources);
      firewall.drift.clear();
    }
  });
}

bool FakeCloud::is_locked_out(const Machine& machine) const {
  const auto firewall = firewalls.find({providers_.at(machine.id), machine.identity.role});
  if (firewall == firewalls.end()) return false;
  const auto& sources = firewall->second.sources.ssh;
  return !sources.empty() && std::ranges::count(sources, runner_range) == 0;
}

Machine FakeCloud::create(const MachineIdentity& identity, const MachineSpec& spec, const Recheck& recheck) {
  await_turn(identity, recheck);
  return timeline_.call("create", identity.name, [&] {
    for (const auto& [name, machine] : machines) {
      const bool same_host =
          !spec.endpoint.empty() && hosts_.at(machine.id).found.login.endpoint == spec.endpoint;
      if (same_host && machine.identity != identity) throw Error(spec.endpoint + " is still " + name);
    }
    const auto [entry, added] =
        machines.try_emplace(identity.name, Machine{std::to_string(++serial_), identity, timeline_.now()});
    if (entry->second.identity != identity) throw Error("another machine is named " + identity.name);
    if (!added) return silent_for && !entry->second.running ? start(entry->second) : entry->second;
    timeline_.effects.push_back("create " + alias(identity.name));
    providers_[entry->second.id] = spec.provider;
    if (silent_for && spec.endpoint.empty()) {
      const auto sources = sources_for(identity.role, spec_of(entry->second).policy.firewall);
      firewalls.try_emplace({spec.provider, identity.role},
                            FirewallState{spec.provider, to_string(identity.role), identity.role, sources});
    }
    if (spec.server_type.starts_with("broken")) broken_ids_.insert(entry->second.id);
    const auto key = spec.endpoint.empty() ? "" : "ssh-ed25519 " + spec.endpoint;
    hosts_[entry->second.id] = {.found = {{spec.endpoint}, key, context.addresses[identity.name]},
                                .prepared = false,
                                .set_up = false,
                                .boot_id = "boot-" + entry->second.id};
    return silent_for && spec.endpoint.empty() ? start(entry->second) : entry->second;
  });
}

void FakeCloud::await_turn(const MachineIdentity& identity, const Recheck& recheck) {
  if (!silent_for) return;
  timeline_.call("queue", identity.name, [] {});
  recheck();
}

Machine FakeCloud::start(Machine& server) {
  auto& host = hosts_.at(server.id);
  server.running = true;
  host.found.server_id = server.id;
  host.found.login.endpoint = "server-" + server.id;
  host.contact = Contact::Silent;
  host.problem = "its server is starting";
  timeline_.after(*silent_for, [this, server] {
    if (exists(server) && machines.at(server.identity.name).running)
      hosts_.at(server.id).contact = Contact::Answers;
  });
  auto booting = server;
  booting.booting = true;
  return booting;
}

void FakeCloud::tidy(const std::string& cluster) {
  timeline_.call("tidy " + cluster, [&] {
    if (!leftovers.empty()) timeline_.effects.emplace_back("tidy");
    leftovers.clear();
    if (machines.empty()) firewalls.clear();
  });
}

bool FakeCloud::exists(const Machine& machine) const {
  return machines.contains(machine.identity.name) && machines.at(machine.identity.name).id == machine.id;
}

// Kubernetes takes a while to notice that a kubelet has stopped.
void FakeCloud::silence(const Machine& machine) {
  const auto& name = machine.identity.name;
  hosts_.at(machine.id).contact = Contact::Silent;
  hosts_.at(machine.id).problem = "no route to host";
  if (!planes_.contains(machine.identity.cluster)) return;
  const auto& plane = planes_.at(machine.identity.cluster);
  plane.etcd->set_healthy(name, false);
  plane.etcd->serving.erase(name);
  if (!plane.api->has_node(name)) return;
  timeline_.after(40s, [this, id = machine.id, api = plane.api, was = plane.api->node(name)] {
    const bool is_back = hosts_.at(id).contact == Contact::Answers && machines.at(was.name).running;
    if (!is_back && api->has_node(was.name) && api->node(was.name).uid == was.uid)
      api->set_readiness(was.name, Readiness::Unreachable);
  });
}

void FakeCloud::power_off(const Machine& machine, const Recheck& recheck) {
  await_turn(machine.identity, recheck);
  timeline_.call("power-off", machine.identity.name, [&] {
    if (!exists(machine)) return;
    timeline_.effects.push_back("power-off " + alias(machine.identity.name));
    machines.at(machine.identity.name).running = false;
    silence(machine);
  });
}

void FakeCloud::check_deletion(const Machine& machine) {
  const auto& name = machine.identity.name;
  if (!planes_.contains(machine.identity.cluster)) return;
  const auto& [api, members] = planes_.at(machine.identity.cluster);
  if (members->find(name) != nullptr && context.specs.contains(machine.identity.cluster))
    timeline_.violations.push_back("destroyed " + alias(name) + " with its etcd member");
  if (!api->has_node(name)) return;
  if (is_locked(api->node(name))) timeline_.violations.push_back("destroyed the locked " + alias(name));
  for (const auto& [pod_name, pod] : api->pods) {
    const bool resident =
        pod.mirror || pod.phase == PodPhase::Finished || (pod.owner && pod.owner->kind == "DaemonSet");
    if (pod.node != name || resident || pod.labels.contains(keys::image_pull) || pods_may_die) continue;
    timeline_.violations.push_back("destroyed " + alias(name) + " under " + pod_name);
  }
}

void FakeCloud::destroy(const Machine& machine, const Recheck& recheck) {
  await_turn(machine.identity, recheck);
  timeline_.call("destroy", machine.identity.name, [&] {
    if (!exists(machine)) return;
    check_deletion(machine);
    timeline_.effects.push_back("destroy " + alias(machine.identity.name));
    if (!hosts_.at(machine.id).found.server_id.empty()) leftovers.insert(alias(machine.identity.name));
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
  if (!has_control && planes_.contains(identity.cluster))
    ended_.push_back(planes_.extract(identity.cluster).mapped());
}

Lines FakeCloud::aliases() const {
  Lines names;
  for (const auto& [name, machine] : machines) names.push_back(alias(name));
  std::ranges::sort(names);
  return names;
}

const Machine& FakeCloud::machine_named(const std::string& machine_alias) const {
  if (machines.contains(machine_alias)) return machines.at(machine_alias);
  const auto entry =
      std::ranges::find(machines, machine_alias, [](const auto& pair) { return alias(pair.first); });
  if (entry == machines.end()) throw std::logic_error("the test names no such machine: " + machine_alias);
  return entry->second;
}

void FakeCloud::lose(const std::string& machine_alias) { erase(Machine(machine_named(machine_alias))); }

void FakeCloud::cut_power(const std::string& machine_alias) {
  restart_fixes_.erase(machine_named(machine_alias).id);
  silence(machine_named(machine_alias));
}

void FakeCloud::restore_power(const std::string& machine_alias) {
  const auto& machine = machine_named(machine_alias);
  const auto& name = machine.identity.name;
  auto& state = hosts_.at(machine.id);
  restart_fixes_.erase(machine.id);
  state.contact = Contact::Answers;
  state.problem.clear();
  if (!machine.running || !planes_.contains(machine.identity.cluster)) return;
  const auto& [api, members] = planes_.at(machine.identity.cluster);
  members->set_healthy(name, true);
  if (members->find(name) != nullptr && !state.withdrawn) members->serving.insert(name);
  if (!api->has_node(name)) return;
  std::erase_if(api->pods,
                [&](const auto& entry) { return entry.second.node == name && entry.second.terminates_at; });
  api->set_readiness(name, Readiness::Ready);
  api->settle();
}

}  // namespace repool::test
