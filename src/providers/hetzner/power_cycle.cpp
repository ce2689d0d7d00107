#include "providers/hetzner/power_cycle.hpp"

#include <nlohmann/json.hpp>

#include "providers/hetzner/delete.hpp"

namespace repool::hetzner {

bool power_cycle_server(Project& project, Id id, const Recheck& recheck) {
  std::optional<Server> server;
  // While it is starting, stopping or migrating, it is not known which of the two actions it needs.
  project.api.rate_limiter().wait_until("it to be running or off", [&] {
    server = read_own_server(project, id);
    if (server && server->status == "deleting") server.reset();
    return !server || server->status == "running" || server->status == "off";
  });
  if (!server) return false;
  recheck();
  const char* action = server->status == "off" ? "/actions/poweron" : "/actions/reset";
  const auto answer = project.api.call_if_there("POST", project.servers.path(id) + action);
  if (answer.is_null()) return false;
  project.actions.await(actions_in(answer));
  return true;
}

}  // namespace repool::hetzner
