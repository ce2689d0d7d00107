#include "hosts/kubeadm/bootstrapper.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "hosts/kubeadm/bootstrap_api.hpp"
#include "hosts/mesh/config.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

void add_metadata(NodeMetadata& to, const NodeMetadata& added) {
  for (const auto& [key, value] : added.labels) to.labels[key] = value;
  for (const auto& [key, value] : added.annotations) to.annotations[key] = value;
  for (const auto& taint : added.taints) set_taint(to, taint);
}

// The first node's is registered by its kubelet, before there is an API to create it in.
void adopt_node(apply::Cluster& cluster, const std::string& name, const NodeMetadata& metadata) {
  for (int tries = 0; tries < 10; ++tries) {
    const auto before = cluster.read_node(name);
    if (!before) break;
    if (before->metadata.labels.contains(keys::pool)) return;
    auto after = *before;
    add_metadata(after.metadata, metadata);
    if (cluster.update_node(*before, after)) return;
  }
  throw Unavailable("its Node keeps changing");
}

}  // namespace

NodeSetup setup_of(const ClaimedHost& member, const HostContext& context, const Version& version) {
  NodeSetup node{.cluster = context.cluster,
                 .network = context.network(),
                 .settings = context.wanted().settings,
                 .version = version,
                 .name = member.name(),
                 .role = member.machine.identity.role,
                 .mesh_address = member.found().mesh_address,
                 .own_names = {member.endpoint}};
  node.settings.network = context.pod_network();
  if (!member.found().mesh_endpoint.empty()) node.own_names.push_back(member.found().mesh_endpoint);
  return node;
}

ClaimedHost Bootstrapper::settled(const Machine& machine) {
  host_set_.host(host_set_.member(machine).endpoint)->settle();
  auto member = host_set_.member(machine);
  if (!member.machine.running) throw Error("it has been stopped permanently");
  if (!member.server || member.probe.past_first_boot) return member;
  finish_first_boot(member);
  return host_set_.member(machine);
}

void Bootstrapper::finish_first_boot(const ClaimedHost& member) {
  if (!member.answers()) throw Unavailable(member.state().problem);
  if (!is_ip_address(member.found().mesh_address)) throw Error("its labels give no mesh address");
  if (!member.probe.claim) host_set_.claim({member.machine, member.endpoint, member.found().mesh_address});
  host_set_.host(member.endpoint)
      ->run_task(make_script("first_boot", {{"machine", member.machine.id},
                                            {"disk_paths", repool::join(member.server->disk_paths, "\n")}}));
}

Script Bootstrapper::node_script(const std::string& name, const ClaimedHost& member, const Version& version,
                                 StringMap values) {
  const auto context = host_set_.context();
  values.merge(node_values(setup_of(member, *context, version)));
  values["machine"] = member.machine.id;
  // A token may have line breaks.
  if (name != "upgrade") values["reboot_token"] = encode_base64(context->wanted().policy.reboot_token);
  return make_script(name, values);
}

void Bootstrapper::prepare(const Machine& machine, const Version& version) {
  const auto member = settled(machine);
  if (member.state().set_up) return;
  auto values = system_values(setup_of(member, *host_set_.context(), version));
  const auto preparation = sha256(make_script("prepare", values).text).substr(0, 16);
  if (member.probe.preparation == preparation) return;
  values.insert({{"machine", machine.id}, {"preparation", preparation}});
  host_set_.host(member.endpoint)->run_task(make_script("prepare", values));
}

void Bootstrapper::enter_mesh(const Machine& machine) {
  const auto host = host_set_.host(host_set_.member(machine).endpoint);
  host->change(make_script("join_mesh", {{"machine", machine.id},
                                         {"host_name", host->link().host_name()},
                                         {"ranges", host_set_.context()->ranges()}}));
  host_set_.update_mesh(&machine);
}

void Bootstrapper::require_new_cluster() {
  const auto refusal = [](const std::string& cause) {
    return Error(cause + ", and a cluster is never initialised again");
  };
  if (host_set_.context()->record.initialised)
    throw refusal("the status says that its control plane has worked");
  for (const auto& member : host_set_.classification().members) {
    if (member.answers() && member.state().set_up) throw refusal(member.name() + " is one of its nodes");
    if (!member.answers() && member.is_control())
      throw Unavailable(fmt::format("{} may hold its control plane, and does not answer", member.endpoint));
  }
}

void Bootstrapper::initialise(const Machine& machine, const Version& version) {
  const bool was_set_up = host_set_.member(machine).state().set_up;
  // An init that an earlier run began may end well while this one waits.
  if (!settled(machine).state().set_up || was_set_up) {
    require_new_cluster();
    prepare(machine, version);
    enter_mesh(machine);
    const auto member = host_set_.member(machine);
    const auto context = host_set_.context();
    host_set_.host(member.endpoint)
        ->run_task(node_script("init", member, version,
                               {{"kubeadm_config", init_config(setup_of(member, *context, version))},
                                {"own_pod_range", own_pod_range(member, *context)}}));
  }
  access_.require();
}

// kubeadm configures a node from the cluster's ConfigMaps, and not from what it is given.
void Bootstrapper::publish_settings() {
  const std::lock_guard one_at_a_time(publishing_);
  const auto session = access_.require();
  BootstrapApi objects(*session->client, host_set_.options().stop);
  const auto context = host_set_.context();
  const auto digest = settings_digest(context->wanted().settings, Role::Control);
  if (objects.published_settings() == digest) return;
  // Its kubeadm must not be older than the cluster.
  auto control = access_.gateway();
  for (const auto& other : host_set_.classification().members) {
    if (other.is_live_control() && other.state().api_server > control.state().api_server) control = other;
  }
  const auto host = host_set_.host(control.endpoint);
  // An upgrade that is at work there changes the version.
  host->settle();
  const auto node = setup_of(control, *context, objects.published_version());
  as_activity("publish the settings through " + control.endpoint, [&] {
    host->run_task(make_script("publish", {{"machine", control.machine.id},
                                           {"kubeadm_config", init_config(node)},
                                           {"settings", digest},
                                           {"has_kube_proxy", shell_flag(has_kube_proxy(node))}}));
  });
}

void Bootstrapper::undo_failed_join(const ClaimedHost& member) {
  if (member.is_control()) {
    // To wipe a voter could cost the quorum.
    const auto members = access_.require()->etcd->members();
    if (std::ranges::count(members, member.name(), &EtcdMember::name) > 0)
      throw Unavailable("the etcd member of its last try has not been removed");
  }
  host_set_.host(member.endpoint)->run_task(make_script("clean", {{"machine", member.machine.id}}));
}

void Bootstrapper::run_join(const ClaimedHost& member, const Version& version) {
  const auto session = access_.require();
  std::string authorities;
  if (member.is_control()) {
    const auto context = host_set_.context();
    const auto* pool = context->pool_of(member.endpoint);
    if (!member.server && (pool == nullptr || pool->role != Role::Control))
      throw Error("its host is in no control pool, so it does not get the cluster's keys");
    authorities = host_set_.host(access_.gateway().endpoint)->read(make_script("authorities"));
    log::add_secret(authorities);
  }
  const auto node = setup_of(member, *host_set_.context(), version);
  const auto config = join_config(node);
  BootstrapApi objects(*session->client, host_set_.options().stop);
  const auto token = objects.create_token(member.name());
  const auto discovery = kubeconfig_text(node.cluster, fmt::format("https://127.0.0.1:{}", proxy_port),
                                         session->api_login.ca_pem, {{"token", token}});
  // After a failure the token is left to expire, since the join may still be at work.
  host_set_.host(member.endpoint)
      ->run_task(
          node_script("join", member, version,
                      {{"kubeadm_config", config}, {"discovery", discovery}, {"authorities", authorities}}));
  objects.revoke_token(token);
}

void Bootstrapper::register_again(const ClaimedHost& member, const NodeMetadata& metadata) {
  const auto session = access_.require();
  BootstrapApi objects(*session->client, host_set_.options().stop);
  objects.create_node(member.name(), metadata, own_pod_range(member, *host_set_.context()));
  adopt_node(*session->cluster, member.name(), metadata);
  const auto node = session->cluster->read_node(member.name());
  if (node && node->metadata.labels.contains("kubernetes.io/hostname")) return;
  // A kubelet registers, and so fills in its Node's own labels, only when it starts.
  host_set_.host(member.endpoint)->change(make_script("restart_kubelet", {{"machine", member.machine.id}}));
}

void Bootstrapper::join(const Machine& machine, const Version& version, const NodeMetadata& metadata) {
  const auto found = settled(machine);
  if (found.state().set_up) return register_again(found, metadata);
  const bool tried_before = !found.probe.kubernetes_sign.empty();
  if (tried_before) undo_failed_join(found);
  prepare(machine, version);
  publish_settings();
  enter_mesh(machine);
  const auto member = host_set_.member(machine);
  const auto session = access_.require();
  BootstrapApi objects(*session->client, host_set_.options().stop);
  if (!objects.create_node(member.name(), metadata, own_pod_range(member, *host_set_.context()))) {
    adopt_node(*session->cluster, member.name(), metadata);
    objects.mark_not_ready(member.name());
  }
  run_join(member, version);
}

void Bootstrapper::upgrade(const Machine& machine, const Version& version) {
  const auto member = host_set_.member(machine);
  const auto host = host_set_.host(member.endpoint);
  const auto node = setup_of(member, *host_set_.context(), version);
  auto values = system_values(node);
  values["kubeadm_config"] = upgrade_config(node);
  const auto script = node_script("upgrade", member, version, values);
  if (host->settle(script)) return;
  publish_settings();
  host->run_task(script);
}

}  // namespace repool::hosts
