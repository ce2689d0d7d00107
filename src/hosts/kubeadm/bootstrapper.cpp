#include "hosts/kubeadm/bootstrapper.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "hosts/kubeadm/bootstrap_api.hpp"
#include "hosts/kubeadm/coredns.hpp"
#include "hosts/kubeadm/encryption.hpp"
#include "hosts/mesh/config.hpp"
#include "model/identity.hpp"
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

void send_archive(Host& host, const Machine& machine, const Archive& archive) {
  constexpr std::size_t piece = std::size_t{16} * 1024 * 1024;
  log::info(fmt::format("{}: sending the archive", host.link().login().endpoint));
  for (std::size_t offset = 0; offset < archive.tar.size(); offset += piece) {
    host.read(with_input(
        make_script("receive_archive", {{"machine", machine.id}, {"offset", std::to_string(offset)}}),
        std::string_view(archive.tar).substr(offset, piece)));
  }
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
  // Once a cluster has the key it keeps it, or its Secrets could not be read.
  node.encrypts_secrets =
      member.state().encryption != Encryption::None || node.settings.encrypt_secrets == true;
  return node;
}

KubeletNames kubelet_names_of(const ClaimedHost& member) {
  return {member.name(), {member.found().mesh_address, member.endpoint}};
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
  const auto node = setup_of(member, *context, version);
  values.merge(node_values(node));
  values.merge(system_values(node));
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
    run_init(machine, version, nullptr);
  }
  access_.require();
}

void Bootstrapper::run_init(const Machine& machine, const Version& version, const Archive* archive) {
  const auto member = host_set_.member(machine);
  const auto context = host_set_.context();
  auto node = setup_of(member, *context, version);
  const auto& settings = node.settings;
  node.encrypts_secrets = archive == nullptr
                              ? settings.encrypt_secrets.value_or(!settings.has_own_encryption)
                              : archive->has_encryption_key || settings.encrypt_secrets == true;
  host_set_.host(member.endpoint)
      ->run_task(node_script("init", member, version,
                             {{"kubeadm_config", init_config(node)},
                              {"encrypts", shell_flag(node.encrypts_secrets)},
                              {"archive", archive == nullptr ? "" : archive->digest},
                              {"own_pod_range", own_pod_range(member, *context)}}));
}

void Bootstrapper::restore(const Machine& machine, const Version& version, const Archive& archive,
                           const Recheck& recheck) {
  const auto member = settled(machine);
  if (member.state().set_up) {
    if (member.probe.restored_from != archive.digest) throw Error("it runs a control plane already");
    return;
  }
  prepare(machine, version);
  send_archive(*host_set_.host(member.endpoint), machine, archive);
  recheck();
  enter_mesh(machine);
  run_init(machine, version, &archive);
}

// kubeadm configures a node from the cluster's ConfigMaps, and not from what it is given.
void Bootstrapper::publish_settings() {
  const std::lock_guard one_at_a_time(publishing_);
  const auto session = access_.require();
  BootstrapApi objects(*session->client, host_set_.options().stop);
  const auto context = host_set_.context();
  const auto digest = settings_digest(context->wanted().settings, Role::Control);
  const auto lacks_key = [](const ClaimedHost& member) {
    return member.is_live_control() && member.state().encryption == Encryption::None;
  };
  const auto members = host_set_.classification().members;
  const bool has_key = std::ranges::any_of(members, [](const ClaimedHost& member) {
    return member.state().encryption != Encryption::None && member.is_control();
  });
  if ((has_key || context->wanted().settings.encrypt_secrets == true) &&
      std::ranges::any_of(members, lacks_key))
    share_encryption_key(host_set_);
  // A restored snapshot may be from before the key, and yet have these very settings.
  if (objects.published_settings() == digest && (!has_key || objects.publishes_encryption())) return;
  // Its kubeadm must not be older than the cluster.
  auto control = host_set_.member(access_.gateway().machine);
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
  describe_instance(member);
  const auto node = session->cluster->read_node(member.name());
  // A kubelet registers, and so fills in its Node's own labels, only when it starts.
  if (!node || !node->metadata.labels.contains("kubernetes.io/hostname"))
    host_set_.host(member.endpoint)->change(make_script("restart_kubelet", {{"machine", member.machine.id}}));
  // A new cluster's controller manager signs nothing for seconds, in which the next node can begin to join. A
  // request that is not there yet is approved by a later step of the plan.
  const auto has_yet_to_join = [](const ClaimedHost& other) {
    return other.answers() && !other.state().set_up;
  };
  if (std::ranges::any_of(host_set_.classification().members, has_yet_to_join))
    return approve_certificate(member.machine);
  await_serving_certificate(member.machine);
}

void Bootstrapper::describe_instance(const ClaimedHost& member) {
  if (!member.server) return;
  const auto context = host_set_.context();
  const auto pool = std::ranges::find_if(context->record.pools, [&](const PoolRecord& recorded) {
    return describes(recorded, member.machine.identity);
  });
  if (pool == context->record.pools.end()) return;
  const auto& spec = pool->machine;
  BootstrapApi(*access_.require()->client, host_set_.options().stop)
      .describe_instance(member.name(), provider_id(spec.provider_type, spec.zone, member.server->id),
                         label_value(spec.server_type));
}

void Bootstrapper::approve_certificate(const Machine& machine) {
  const auto session = access_.require();
  ServingRequests(*session->client, host_set_.options().stop)
      .approve_own(kubelet_names_of(host_set_.member(machine)));
}

// Until it has one, the kubelet serves neither logs nor exec, and the run may end before it sees the request.
void Bootstrapper::await_serving_certificate(const Machine& machine) {
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  for (auto member = host_set_.member(machine);
       member.probe.requests_serving_certificate && !member.probe.has_serving_certificate;
       member = host_set_.member(machine)) {
    if (std::chrono::steady_clock::now() >= deadline) {
      return log::warning(fmt::format(
          "the kubelet of {} has no serving certificate yet; see `kubectl get csr`", member.name()));
    }
    approve_certificate(machine);
    if (!pause_unless_stopped(300ms, host_set_.options().stop)) return;
    host_set_.host(member.endpoint)->look();
  }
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
  describe_instance(member);
  run_join(member, version);
  await_serving_certificate(machine);
  const std::lock_guard one_at_a_time(spreading_);
  spread_coredns(*session, member.name(), host_set_.options().stop);
}

bool Bootstrapper::prepare_upgrade(const Machine& machine, const Version& version) {
  const auto member = host_set_.member(machine);
  const auto node = setup_of(member, *host_set_.context(), version);
  auto values = system_values(node);
  values.insert({{"machine", machine.id},
                 {"role", to_string(node.role)},
                 {"kubeadm_config", init_config(node)},
                 {"arguments", component_arguments(node)}});
  const auto preparation = sha256(make_script("prepare_upgrade", values).text).substr(0, 16);
  if (member.probe.upgrade_preparation == preparation) return false;
  values["preparation"] = preparation;
  host_set_.host(member.endpoint)->run_task(make_script("prepare_upgrade", values));
  return true;
}

void Bootstrapper::upgrade(const Machine& machine, const Version& version) {
  const auto member = host_set_.member(machine);
  const auto host = host_set_.host(member.endpoint);
  const auto context = host_set_.context();
  const auto script = node_script("upgrade", member, version,
                                  {{"kubeadm_config", upgrade_config(setup_of(member, *context, version))},
                                   {"commit", context->record.applied_commit}});
  // A control node's task asks its kubelet, which may only now have begun to request a certificate.
  const auto approve = [&] {
    try {
      if (member.is_control() && !member.probe.has_serving_certificate) approve_certificate(machine);
    } catch (const Unavailable&) {
      // The API server is restarting.
    }
  };
  if (!host->settle(script, approve)) {
    prepare_upgrade(machine, version);
    publish_settings();
    describe_instance(member);
    host->run_task(script, approve);
  }
  await_serving_certificate(machine);
}

void Bootstrapper::upgrade_etcd(const Machine& machine, const Version& version) {
  const auto member = host_set_.member(machine);
  const auto context = host_set_.context();
  const auto tag = number_of(version) + "-0";
  auto node = setup_of(member, *context, member.state().api_server.value_or(context->wanted().version));
  auto& text = node.settings.patches["ClusterConfiguration"];
  auto patch = text.empty() ? nlohmann::json() : nlohmann::json::parse(text);
  patch["etcd"]["local"]["imageTag"] = tag;
  text = patch.dump();
  auto values = system_values(node);
  values.insert({{"machine", machine.id},
                 {"tag", tag},
                 {"kubeadm_config", init_config(node)},
                 {"commit", context->record.applied_commit}});
  host_set_.host(member.endpoint)->run_task(make_script("upgrade_etcd", values));
}

}  // namespace repool::hosts
