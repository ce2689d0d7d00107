#include "hosts/kubeadm/maintenance.hpp"

#include <fmt/format.h>

#include "hosts/kubeadm/bootstrapper.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"

namespace repool::hosts {
namespace {

// Large servers take many minutes over their firmware.
constexpr Duration reboot_limit = 20min;

void require_another_api_server(HostSet& host_set, const ClaimedHost& leaving) {
  std::string problems;
  for (const auto& other : host_set.classification().members) {
    if (other.machine.id == leaving.machine.id || !other.is_live_control() || other.state().withdrawn)
      continue;
    try {
      host_set.host(other.endpoint)->read(make_script("api_ready"));
      return;
    } catch (const Error& error) {
      problems += fmt::format("; on {}: {}", other.endpoint, error.what());
    }
  }
  throw Unavailable("no other API server is ready" + problems);
}

// With no token, it is for a repair.
Script reboot_script(const ClaimedHost& member, const std::optional<std::string>& token) {
  return make_script("reboot", {{"machine", member.machine.id},
                                {"role", to_string(member.machine.identity.role)},
                                {"boot_id", member.state().boot_id},
                                {"repair", shell_flag(!token)},
                                {"reboot_token", encode_base64(token.value_or(""))},
                                {"last_token", encode_base64(member.found().reboot_token)}});
}

// As it is now. A repair must not undo a power-off, which on a static host only stops the kubelet.
ClaimedHost member_to_repair(HostSet& host_set, const Machine& machine) {
  host_set.host(host_set.member(machine).endpoint)->look();
  auto member = host_set.member(machine);
  if (!member.answers()) throw Unavailable(member.state().problem);
  if (!member.machine.running) throw Error("it has been powered off");
  return member;
}

void boot_anew(HostSet& host_set, const ClaimedHost& before, const std::string& token) {
  const auto host = host_set.host(before.endpoint);
  const auto script = reboot_script(before, token);
  const auto deadline = std::chrono::steady_clock::now() + reboot_limit;
  for (auto now = before; !now.answers() || now.found().reboot_token != token;
       now = host_set.member(before.machine)) {
    if (now.state().contact == Contact::KeyChanged) throw Error(now.state().problem);
    if (std::chrono::steady_clock::now() >= deadline)
      throw Unavailable(fmt::format("it is not back after {}", format_duration(reboot_limit)));
    if (now.answers() && now.state().boot_id != before.state().boot_id)
      throw Unavailable("it has booted, but not at repool's request");
    try {
      if (now.answers() && !now.state().busy) host->run_task(script);
    } catch (const Unavailable&) {
      // The reboot may end the connection before the reply. If the request was lost, it is made again.
    }
    if (!pause_unless_stopped(2s, host_set.options().stop)) throw Unavailable("repool was asked to stop");
    host->look();
  }
}

}  // namespace

void renew_certificates(HostSet& host_set, const Machine& machine) {
  const auto member = host_set.member(machine);
  if (!member.is_control()) return;
  const auto context = host_set.context();
  const auto node = setup_of(member, *context, member.state().api_server.value_or(context->wanted().version));
  host_set.host(member.endpoint)
      ->run_task(make_script("renew", {{"machine", machine.id}, {"kubeadm_config", init_config(node)}}));
  const auto renewed = host_set.member(machine);
  if (!renewed.answers()) throw Unavailable(renewed.state().problem);
  const auto& expiry = renewed.found().certificates_expire;
  if (expiry && *expiry < system_now() + renewal_margin) {
    throw Error(fmt::format("they still expire at {}; see the host's clock and certificateValidityPeriod",
                            format_time(*expiry)));
  }
}

void reboot(HostSet& host_set, ApiTunnel& access, const Machine& machine) {
  const auto host = host_set.host(host_set.member(machine).endpoint);
  host->settle();
  const auto before = host_set.member(machine);
  const auto token = host_set.context()->wanted().policy.reboot_token;
  if (before.found().reboot_token == token) return;
  {
    const PendingOp leaving(host, &PendingOps::leaving);
    access.reconsider();
    boot_anew(host_set, before, token);
  }
  if (before.is_control() && before.state().api_server && !before.state().withdrawn)
    host->run_task(make_script("await_api"));
  access.reconsider();
}

void restart_kubelet(HostSet& host_set, const Machine& machine) {
  const auto member = member_to_repair(host_set, machine);
  if (member.state().busy) throw Unavailable("a task is running on it");
  host_set.host(member.endpoint)->change(make_script("restart_kubelet", {{"machine", machine.id}}));
}

void request_reboot(HostSet& host_set, ApiTunnel& access, const Machine& machine) {
  const auto before = member_to_repair(host_set, machine);
  const auto host = host_set.host(before.endpoint);
  const PendingOp leaving(host, &PendingOps::leaving);
  if (before.is_control()) access.reconsider();
  try {
    host->run_task(reboot_script(before, std::nullopt));
  } catch (const Unavailable&) {
    // The reboot may end the connection before the reply.
    const auto now = host_set.member(machine);
    if (!now.answers() || now.state().boot_id == before.state().boot_id) throw;
  }
}

void withdraw(HostSet& host_set, const Machine& machine) {
  const auto listed = host_set.find(machine);
  if (!listed || !listed->answers()) return;
  const auto host = host_set.host(listed->endpoint);
  host->look();
  const auto member = host_set.find(machine);
  if (!member || !member->is_control() || !member->answers() || !member->machine.running) return;
  require_another_api_server(host_set, *member);
  const PendingOp withdrawing(host, &PendingOps::withdrawing);
  host_set.update_mesh();
  host->run_task(make_script("withdraw", {{"machine", machine.id}}));
}

void reinstate(HostSet& host_set, const Machine& machine) {
  host_set.host(host_set.member(machine).endpoint)
      ->run_task(make_script("reinstate", {{"machine", machine.id}}));
  host_set.update_mesh();
}

}  // namespace repool::hosts
