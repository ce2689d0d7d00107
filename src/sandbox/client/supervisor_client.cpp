#include "sandbox/client/supervisor_client.hpp"

#include <nlohmann/json.hpp>

#include "sandbox/client/rpc.hpp"
#include "sandbox/client/sandbox.hpp"
#include "sandbox/store/waiting.hpp"

namespace repool::sandbox {

using nlohmann::json;

namespace {

constexpr Duration prompt_limit = 1min;
// Longer than the supervisor's own, whose error says more.
constexpr Duration waiting_limit = start_limit + 3min;
// A reconciler that is stopping still has to look at the world, to record its status.
constexpr Duration last_look = 2s;

json request_about(const char* action, const Machine& machine) {
  return {{"action", action}, {"machine", encode(MachineRecord{.machine = machine})}};
}

}  // namespace

SupervisorClient::SupervisorClient(const std::filesystem::path& dir, std::stop_token stop)
    : dir_(dir), stop_(std::move(stop)) {
  if (!is_up(dir)) throw_not_up(dir);
  folder_ = require_folder(dir);
}

json SupervisorClient::ask(const json& request, Duration limit, Duration after_stop) const {
  if (after_stop == 0ms && stop_.stop_requested()) throw Unavailable("stopped waiting for the sandbox");
  const auto connection = connect_to(folder_.socket());
  if (!connection && is_up(folder_.dir) && id(folder_.dir) != folder_.id) {
    throw Error("the sandbox in " + dir_.string() + " was taken down and made anew; run the command again");
  }
  if (!connection) throw_not_up(dir_);
  send_message(connection, request.dump());
  auto reply = json::parse(receive_message(connection, {limit, stop_, after_stop}));
  if (!reply.contains("error")) return std::move(reply.at("result"));
  const std::string message = reply.at("error");
  if (reply.at("mayPass") == true) throw Unavailable(message);
  throw Error(message);
}

std::vector<Machine> SupervisorClient::list() const {
  std::vector<Machine> found;
  for (const auto& record : ask({{"action", "list"}}, prompt_limit, last_look)) {
    found.push_back(decode_machine(record).machine);
  }
  return found;
}

std::vector<MachineRecord> SupervisorClient::list(const std::string& cluster) const {
  std::vector<MachineRecord> found;
  for (const auto& record : ask({{"action", "list"}, {"cluster", cluster}}, prompt_limit, last_look)) {
    found.push_back(decode_machine(record));
  }
  return found;
}

Machine SupervisorClient::create(const MachineIdentity& identity, const MachineSpec& spec) const {
  const MachineRecord wanted{.machine = {.identity = identity},
                             .server_type = spec.server_type,
                             .image = spec.image,
                             .cpu_count = spec.cpu_count,
                             .memory_gb = spec.memory_gb};
  const json request{{"action", "create"}, {"machine", encode(wanted)}};
  return decode_machine(ask(request, prompt_limit, last_look)).machine;
}

void SupervisorClient::power_off(const Machine& machine) const {
  ask(request_about("power-off", machine), prompt_limit, last_look);
}

void SupervisorClient::destroy(const Machine& machine) const {
  ask(request_about("destroy", machine), prompt_limit, last_look);
}

bool SupervisorClient::power_cycle(const Machine& machine) const {
  return ask(request_about("power-cycle", machine), waiting_limit, 0ms);
}

void SupervisorClient::order(const char* duty, const Machine& machine, const json& details) const {
  auto request = request_about(duty, machine);
  request["details"] = details;
  ask(request, waiting_limit, 0ms);
}

void SupervisorClient::prepare(const Machine& machine) const { order("prepare", machine, {}); }

void SupervisorClient::initialise(const Machine& machine, const Target& target) const {
  order("initialise", machine, encode(target));
}

void SupervisorClient::join(const Machine& machine, const Target& target,
                            const NodeMetadata& metadata) const {
  order("join", machine, {{"target", encode(target)}, {"metadata", encode(metadata)}});
}

void SupervisorClient::update_mesh(const std::string& cluster) const {
  ask({{"action", "rewire"}, {"cluster", cluster}}, prompt_limit, 0ms);
}

void SupervisorClient::upgrade(const Machine& machine, const Target& target) const {
  order("upgrade", machine, encode(target));
}

void SupervisorClient::renew_certificates(const Machine& machine) const {
  order("renew-certificates", machine, {});
}

void SupervisorClient::reboot(const Machine& machine, const std::string& token) const {
  order("reboot", machine, token);
}

void SupervisorClient::request_reboot(const Machine& machine) const { order("request-reboot", machine, {}); }

void SupervisorClient::restart_kubelet(const Machine& machine) const {
  order("restart-kubelet", machine, {});
}

void SupervisorClient::back_up(const Machine& machine, const std::string& occasion) const {
  order("back-up", machine, occasion);
}

void SupervisorClient::withdraw(const Machine& machine) const { order("withdraw", machine, {}); }

void SupervisorClient::reinstate(const Machine& machine) const { order("reinstate", machine, {}); }

std::vector<etcd::Peer> SupervisorClient::peers(const std::string& cluster) const {
  return decode_peers(ask({{"action", "peers"}, {"cluster", cluster}}, prompt_limit, last_look));
}

std::optional<Access> SupervisorClient::access(const std::string& cluster) const {
  const auto found = ask({{"action", "access"}, {"cluster", cluster}}, waiting_limit, last_look);
  return found.is_null() ? std::nullopt : std::optional(decode_access(found));
}

void SupervisorClient::await_all() const { ask({{"action", "await-all"}}, waiting_limit, 0ms); }

std::vector<std::string> SupervisorClient::clusters() const {
  return ask({{"action", "clusters"}}, prompt_limit, last_look);
}

}  // namespace repool::sandbox
