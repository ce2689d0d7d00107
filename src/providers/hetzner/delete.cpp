#include "providers/hetzner/delete.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "providers/hetzner/api_error.hpp"
#include "support/log.hpp"

namespace repool::hetzner {
namespace {

void warn_kept(const std::string& noun, const Resource& resource, const std::string& reason) {
  log::warning(describe(noun, resource) + " stays at Hetzner, since " + reason);
}

// The servers that a project has, as the users of what might be deleted.
struct Users {
  std::set<Id> ours;
  std::set<Id> others;

  // An ID that is neither belongs to a server that has just been deleted.
  bool keep(const std::string& noun, const Resource& resource, const std::vector<Id>& servers) const {
    if (std::ranges::any_of(servers, [&](Id id) { return ours.contains(id); })) return true;
    const auto other = std::ranges::find_if(servers, [&](Id id) { return others.contains(id); });
    if (other == servers.end()) return false;
    warn_kept(noun, resource,
              "the server " + std::to_string(*other) + ", which is not this cluster's, uses it");
    return true;
  }
};

void remove_unused_shared(Project& project, const Users& users) {
  for (const auto& firewall : project.firewalls.all(project.selector())) {
    if (!project.owns_shared(firewall) || users.keep("firewall", firewall, firewall.servers)) continue;
    if (firewall.has_selector) {
      warn_kept("firewall", firewall, "somebody has applied it to a label selector");
    } else {
      project.firewalls.remove(firewall.id);
    }
  }
  for (const auto& group : project.groups.all(project.selector())) {
    if (project.owns_shared(group) && !users.keep("placement group", group, group.servers)) {
      project.groups.remove(group.id);
    }
  }
  if (!users.ours.empty()) return;
  // Another cluster may have used the key. Its servers keep their copy, and its next order uploads it again.
  for (const auto& key : project.keys.all(project.selector())) {
    if (project.owns_shared(key)) project.keys.remove(key.id);
  }
}

}  // namespace

std::optional<Server> read_own_server(Project& project, Id id) {
  auto server = project.servers.by_id(id);
  if (server && !project.owns_machine_part(*server)) {
    throw Error(describe("server", *server) +
                " no longer has the name and labels that repool gave it, so it is left alone");
  }
  return server;
}

void power_off_server(Project& project, Id id, const Recheck& recheck) {
  const auto is_off = [&] {
    const auto server = read_own_server(project, id);
    return !server || server->status == "off";
  };
  if (is_off()) return;
  recheck();
  try {
    project.actions.await(
        actions_in(project.api.call("POST", project.servers.path(id) + "/actions/poweroff")));
  } catch (const ApiError&) {
    if (!is_off()) throw;
  }
  project.api.rate_limiter().wait_until("it to be off", is_off);
}

void destroy_server(Project& project, Id id, const std::string& name, const Recheck& recheck) {
  const auto server = read_own_server(project, id);
  if (!server) return remove_volume(project, name);
  if (server->is_protected) {
    throw Error(
        "somebody has protected it from deletion, and repool never lifts that; disable the protection in the "
        "Hetzner Console");
  }
  recheck();
  const auto actions = server->status == "deleting" ? std::vector<Action>{} : project.servers.remove(id);
  project.actions.await(actions);
  if (actions.empty()) {
    project.api.rate_limiter().wait_until("it to be deleted", [&] { return !project.servers.by_id(id); });
  }
  remove_volume(project, server->name);
}

void remove_volume(Project& project, const std::string& name) {
  project.api.rate_limiter().wait_until("the volume " + name + " to be detached", [&] {
    const auto volume = project.volumes.by_name(name);
    if (!volume || !project.owns_machine_part(*volume)) return true;
    if (volume->is_protected) {
      warn_kept("volume", *volume, "somebody has protected it; it is still billed");
      return true;
    }
    if (!volume->server) {
      project.volumes.remove(volume->id);
      return true;
    }
    const auto user = project.servers.by_id(*volume->server);
    if (!user || user->status == "deleting") return false;
    if (user->name != name) warn_kept("volume", *volume, "it is attached to " + describe("server", *user));
    return true;
  });
}

void remove_unused(Project& project) {
  Users users;
  std::set<std::string> machines;
  for (const auto& server : project.servers.all()) {
    const bool ours = project.owns_machine_part(server);
    (ours ? users.ours : users.others).insert(server.id);
    if (ours) machines.insert(server.name);
  }
  for (const auto& volume : project.volumes.all(project.selector())) {
    if (!machines.contains(volume.name)) remove_volume(project, volume.name);
  }
  remove_unused_shared(project, users);
}

}  // namespace repool::hetzner
