#include "sandbox/remote.hpp"

#include <nlohmann/json.hpp>

#include "sandbox/channel.hpp"
#include "sandbox/sandbox.hpp"
#include "sandbox/waiting.hpp"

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

Remote::Remote(const std::filesystem::path& dir, std::stop_token stop) : dir_(dir), stop_(std::move(stop)) {
  if (!is_up(dir)) throw_not_up(dir);
  folder_ = require_folder(dir);
}

json Remote::ask(const json& request, Duration limit, Duration after_stop) const {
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

std::vector<Machine> Remote::list() const {
  std::vector<Machine> found;
  for (const auto& record : ask({{"action", "list"}}, prompt_limit, last_look)) {
    found.push_back(decode_machine(record).machine);
  }
  return found;
}

Machine Remote::create(const MachineIdentity& identity, const MachineSpec& spec) const {
  const MachineRecord wanted{.machine = {.identity = identity},
                             .server_type = spec.server_type,
                             .image = spec.image,
                             .cpu_count = spec.cpu_count,
                             .memory_gb = spec.memory_gb};
  const json request{{"action", "create"}, {"machine", encode(wanted)}};
  return decode_machine(ask(request, prompt_limit, last_look)).machine;
}

void Remote::power_off(const Machine& machine) const {
  ask(request_about("power-off", machine), prompt_limit, last_look);
}

void Remote::destroy(const Machine& machine) const {
  ask(request_about("destroy", machine), prompt_limit, last_look);
}

void Remote::initialise(const Machine& machine) const {
  ask(request_about("initialise", machine), waiting_limit, 0ms);
}

void Remote::join(const Machine& machine, const Version& version, const NodeMetadata& metadata) const {
  auto request = request_about("join", machine);
  request.update({{"version", to_string(version)}, {"metadata", encode(metadata)}});
  ask(request, waiting_limit, 0ms);
}

std::optional<Access> Remote::access(const std::string& cluster) const {
  const auto found = ask({{"action", "access"}, {"cluster", cluster}}, waiting_limit, last_look);
  return found.is_null() ? std::nullopt : std::optional(decode_access(found));
}

void Remote::await_all() const { ask({{"action", "await-all"}}, waiting_limit, 0ms); }

std::vector<std::string> Remote::clusters() const {
  return ask({{"action", "clusters"}}, prompt_limit, last_look);
}

}  // namespace repool::sandbox
