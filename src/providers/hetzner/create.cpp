#include "providers/hetzner/create.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "providers/hetzner/api_error.hpp"
#include "providers/hetzner/delete.hpp"
#include "providers/ownership.hpp"
#include "support/log.hpp"

namespace repool::hetzner {
namespace {

constexpr std::size_t longest_user_data = std::size_t{32} * 1024;

bool has_action(const std::vector<Action>& history, std::string_view command, Action::State state) {
  return std::ranges::any_of(
      history, [&](const Action& action) { return action.command == command && action.state == state; });
}

bool is_whole(const std::vector<Action>& history) {
  return std::ranges::count(history, "create_server", &Action::command) > 0;
}

bool is_misbuilt(const std::vector<Action>& history) {
  const auto never_worked = [&](std::string_view command) {
    return has_action(history, command, Action::State::Failed) &&
           !has_action(history, command, Action::State::Succeeded);
  };
  return is_whole(history) && (never_worked("create_server") || never_worked("apply_firewall"));
}

std::vector<Action> still_running(std::vector<Action> history) {
  std::erase_if(history, [](const Action& action) { return action.state != Action::State::Running; });
  return history;
}

class Creation {
 public:
  Creation(Project& project, SharedResources& shared_resources, const providers::CreateRequest& order)
      : project_(project), shared_resources_(shared_resources), order_(order), name_(order.identity.name) {}

  Server run() {
    check_order();
    if (const auto found = project_.servers.by_name(name_)) {
      if (auto server = resume(*found)) return *server;
    }
    const auto made = order_server();
    if (made.actions) return finish(made.item.id, *made.actions, true);
    if (auto server = resume(made.item)) return *server;
    throw Unavailable("Hetzner took the order, but failed to make the server");
  }

 private:
  bool is_ordered(const Resource& resource) const {
    auto labels = providers::machine_labels(order_.identity);
    if (const auto owner = order_.labels.find(providers::owner_label); owner != order_.labels.end())
      labels.insert(*owner);
    return std::ranges::includes(resource.labels, labels);
  }

  void check_order() const {
    const Resource ordered{.name = name_, .labels = order_.labels};
    if (!is_ordered(ordered) || !project_.owns_machine_part(ordered)) {
      throw Error("its order lacks the labels by which this cluster would know it");
    }
    // Hetzner would set a root password, and send it by mail.
    if (order_.public_key.empty()) throw Error("its order has no SSH key");
    if (order_.user_data.size() > longest_user_data) throw Error("its user data is over Hetzner's 32 KiB");
  }

  // Nothing if it was beyond saving, and is gone now.
  std::optional<Server> resume(const Server& server) {
    if (!is_ordered(server)) throw_name_taken("server", server);
    const auto history =
        server.status == "deleting" ? std::vector<Action>{} : project_.servers.history(server.id);
    if (server.status == "deleting" || is_misbuilt(history)) {
      destroy_server(project_, server.id, name_, order_.recheck);
      return std::nullopt;
    }
    // Only its own history can show that a server has never run, and so holds nothing.
    const bool is_new = server.status != "running" && is_whole(history) &&
                        !has_action(history, "start_server", Action::State::Succeeded);
    return finish(server.id, still_running(history), is_new);
  }

  Server finish(Id id, const std::vector<Action>& actions, bool is_new) {
    try {
      project_.actions.await(actions);
      return start(id);
    } catch (const ApiError& refusal) {
      if (is_new && refusal.is_of_action())
        clean_up([&] { destroy_server(project_, id, name_, order_.recheck); });
      throw;
    }
  }

  Server start(Id id) {
    const auto read = [&] {
      auto server = read_own_server(project_, id);
      if (!server) throw Unavailable("it was deleted while it was being made");
      return *server;
    };
    auto server = read();
    attach_volume(server);
    if (server.status == "off") {
      project_.actions.await(
          actions_in(project_.api.call("POST", project_.servers.path(id) + "/actions/poweron")));
    }
    project_.api.rate_limiter().wait_until("it to run and have an IPv4 address", [&] {
      const auto is_up = [&] { return server.status == "running" && !server.address.empty(); };
      if (!is_up()) server = read();
      return is_up();
    });
    return server;
  }

  // Hetzner attaches it at creation, unless that failed while no run was watching.
  void attach_volume(const Server& server) {
    const auto label = server.labels.find(volume_label);
    const auto id = label == server.labels.end() ? std::nullopt : parse_id(label->second);
    if (!id || std::ranges::count(server.volumes, *id) > 0) return;
    project_.api.retrying([&] {
      const auto volume = project_.volumes.by_id(*id);
      if (volume && volume->server == server.id) return;
      if (!volume || !is_ordered(*volume) || volume->server) {
        throw Error("somebody has deleted or taken its volume " + std::to_string(*id) +
                    "; delete the server, and it is made again");
      }
      const Json body{{"server", server.id}, {"automount", false}};
      project_.actions.await(
          actions_in(project_.api.post_once(project_.volumes.path(*id) + "/actions/attach", body)));
    });
  }

  Created<Server> order_server() {
    // These cost nothing, so a fault in them should show before a volume is made.
    const auto shared = shared_parts();
    try {
      std::vector<Id> volumes;
      if (order_.spec.storage_disk_gb > 0) volumes.push_back(provide_volume());
      try {
        return post_server(shared, volumes);
      } catch (const ApiError& refusal) {
        if (refusal.retryable() != ApiError::Retryable::Final) throw;
        // Another cluster may have tidied away the key that we share, or a person the firewall.
        shared_resources_.forget();
        const auto fresh = shared_parts();
        if (fresh == shared) throw;
        return post_server(fresh, volumes);
      }
    } catch (const Error& error) {
      // After a failure of the other kind the server may yet appear, and need its volume.
      if (!is_worth_retrying(error)) clean_up([&] { remove_volume(project_, name_); });
      throw;
    }
  }

  struct SharedParts {
    Id key;
    Id firewall;
    bool operator==(const SharedParts&) const = default;
  };

  SharedParts shared_parts() {
    return {shared_resources_.key(order_.public_key),
            shared_resources_.firewall(order_.identity.role, order_.firewall)};
  }

  Id provide_volume() {
    const Json body{{"name", name_},
                    {"size", order_.spec.storage_disk_gb},
                    {"location", order_.spec.region},
                    {"labels", order_.labels}};
    auto made = project_.volumes.make(body);
    if (!made.actions && project_.owns_machine_part(made.item) && !is_reusable(made.item)) {
      remove_volume(project_, name_);
      made = project_.volumes.make(body);
    }
    if (!is_ordered(made.item)) throw_name_taken("volume", made.item);
    if (made.actions) {
      project_.actions.await(*made.actions);
    } else {
      await_free_volume(made.item.id);
    }
    return made.item.id;
  }

  // One that was left over may be for another spec, or may never have been finished.
  bool is_reusable(const Volume& volume) const {
    return is_ordered(volume) &&
           !has_action(project_.volumes.history(volume.id), "create_volume", Action::State::Failed);
  }

  void await_free_volume(Id id) {
    project_.actions.await(still_running(project_.volumes.history(id)));
    project_.api.rate_limiter().wait_until("its volume to be detached", [&] {
      const auto volume = project_.volumes.by_id(id);
      if (!volume) throw Unavailable("its volume was deleted while it was being made");
      if (!volume->server) return true;
      const auto user = project_.servers.by_id(*volume->server);
      if (!user || user->status == "deleting") return false;
      if (user->name == name_) return true;  // An earlier order came through after all.
      throw Error(describe("volume", *volume) + " is attached to " + describe("server", *user) +
                  "; detach or rename it");
    });
  }

  Created<Server> post_server(const SharedParts& shared, const std::vector<Id>& volumes) {
    Json body{{"name", name_},
              {"server_type", order_.spec.server_type},
              {"image", order_.spec.image},
              {"location", order_.spec.region},
              {"labels", order_.labels},
              {"user_data", order_.user_data},
              {"ssh_keys", Json::array({shared.key})},
              {"firewalls", Json::array({Json{{"firewall", shared.firewall}}})},
              {"public_net", {{"enable_ipv4", true}, {"enable_ipv6", false}}},
              {"start_after_create", true}};
    if (!volumes.empty()) {
      body["volumes"] = volumes;
      body["automount"] = false;
      body["labels"][volume_label] = std::to_string(volumes.front());
    }
    const auto make = [&] {
      order_.recheck();
      return project_.servers.make(body);
    };
    if (order_.identity.role != Role::Control) return make();
    Created<Server> made;
    shared_resources_.with_placement_group([&](Id group) {
      body["placement_group"] = group;
      made = make();
    });
    return made;
  }

  // Its own failure must not hide the one that called for it.
  void clean_up(const std::function<void()>& action) const {
    try {
      action();
    } catch (const Error& error) {
      log::warning("what was made for " + name_ + " is left for the next run: " + error.what());
    }
  }

  Project& project_;
  SharedResources& shared_resources_;
  const providers::CreateRequest& order_;
  const std::string& name_;
};

}  // namespace

Server create_server(Project& project, SharedResources& shared_resources,
                     const providers::CreateRequest& order) {
  return Creation(project, shared_resources, order).run();
}

}  // namespace repool::hetzner
