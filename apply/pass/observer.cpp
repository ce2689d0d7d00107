#include "apply/pass/observer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::apply {
namespace {

// Whether we have taken away the control machine that its quorum needed, and knew of no lock.
bool api_went_with_us(const ClusterRecord& record, const std::vector<Machine>& machines) {
  bool one_is_gone = false;
  for (const auto& node : record.nodes) {
    const auto machine = std::ranges::find(machines, node.identity, &Machine::identity);
    const bool exists = machine != machines.end();
    if (exists && node.locked) return false;
    // A deletion can fail after it has stopped the machine.
    one_is_gone |= node.identity.role == Role::Control && (!exists || !machine->running);
  }
  return record.dismantled && one_is_gone;
}

bool has_addons(const ClusterContext& context) {
  return context.spec != nullptr &&
         (!context.spec->addons.empty() || (context.record != nullptr && !context.record->addons.empty()));
}

}  // namespace

ObservedCluster Observer::observe(const ClusterContext& cluster_context) {
  const auto& cluster = cluster_context.cluster;
  const bool ask = !fresh_ || ports_.clock.now() >= expires_;
  if (ask) {
    fresh_ = false;
    cloud_ = {};
    host_ports_.emplace(ports_.hosts.open(cluster_context));
    machines_ = ports_.machines.list(cluster);
    cloud_ = ports_.machines.survey(cluster);
    hosts_ = host_ports_->inspector.inspect(cluster, machines_);
    etcd_.reset();
    etcd_view_.reset();
    addons_.reset();
  }
  ObservedCluster observed{{.machines = machines_, .hosts = hosts_, .cloud = cloud_}};
  try {
    observed.api = host_ports_->connector.connect(cluster);
    // A cluster that is being destroyed needs no quorum.
    if (ask && observed.api && cluster_context.spec != nullptr) measure_etcd(cluster);
    if (observed.api) observed.observation.nodes = observed.api->nodes();
    if (observed.api && has_addons(cluster_context)) {
      if (!addons_) addons_ = observed.api->addons().survey(cluster_context.spec->addons);
      observed.observation.addons = *addons_;
    }
  } catch (const Unavailable& error) {
    forget();
    if (ports_.clock.stop_requested()) throw;
    if (cluster_context.record == nullptr || !api_went_with_us(*cluster_context.record, machines_))
      explain_outage(cluster, error);
    observed.api.reset();
  }
  observed.observation.at = observed.api ? observed.api->now() : ports_.clock.now();
  observed.observation.has_api = observed.api != nullptr;
  if (observed.api) {
    // Another run has started the control plane since we asked.
    if (!etcd_view_ && cluster_context.spec != nullptr) {
      forget();
      return observe(cluster_context);
    }
    observed.etcd = etcd_;
    observed.observation.etcd = etcd_view_;
  }
  if (ask) expires_ = ports_.clock.now() + shelf_life();
  fresh_ = fresh_ || ask;
  return observed;
}

void Observer::measure_etcd(const std::string& cluster) {
  try {
    etcd_ = host_ports_->connector.connect_etcd(cluster);
    etcd_view_ = {etcd_->members()};
  } catch (const Error& error) {
    etcd_view_ = {.problem = error.what()};
  }
}

Duration Observer::shelf_life() const {
  const auto changes_soon = [&](const Machine& machine) {
    const auto state = hosts_.states.find(machine.identity.name);
    if (state == hosts_.states.end()) return false;
    const auto& host = state->second;
    return host.contact == Contact::Answers
               ? host.busy
               : host.found.is_server() && ports_.clock.now() < machine.created + boot_span;
  };
  if (std::ranges::any_of(machines_, changes_soon)) return 2s;
  const bool etcd_ails = etcd_view_ && (etcd_view_->members.empty() ||
                                        !std::ranges::all_of(etcd_view_->members, &EtcdMember::healthy));
  return etcd_ails ? 5s : 15s;
}

void Observer::explain_outage(const std::string& cluster, const Unavailable& error) {
  std::string causes;
  for (const auto& machine : machines_) {
    const auto& name = machine.identity.name;
    const auto state = hosts_.states.find(name);
    if (machine.identity.role != Role::Control || state == hosts_.states.end()) continue;
    if (state->second.says(&HostState::busy))
      throw ApiRestarting(fmt::format("the API is down while a task is running on the host of {}", name));
    if (state->second.contact != Contact::Answers)
      causes += fmt::format("; control node {}: {}", name, state->second.problem);
  }
  const auto narrow = std::ranges::find_if(cloud_.firewalls, [](const FirewallState& firewall) {
    return firewall.role == Role::Control && !firewall.sources.ssh.empty();
  });
  if (!causes.empty() && narrow != cloud_.firewalls.end()) {
    causes += fmt::format(
        "; firewall.sshSources lets only {} reach SSH. If repool runs from another address, add that or "
        "revert",
        list_some(narrow->sources.ssh));
  }
  if (!etcd_view_) measure_etcd(cluster);
  if (!etcd_view_->problem.empty() && etcd_view_->problem != error.what())
    causes += "; " + etcd_view_->problem;
  throw Unavailable(error.what() + causes);
}

}  // namespace repool::apply
