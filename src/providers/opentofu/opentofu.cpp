#include "providers/opentofu/opentofu.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "providers/opentofu/batcher.hpp"
#include "providers/opentofu/firewall_change.hpp"
#include "providers/opentofu/pool_change.hpp"
#include "providers/opentofu/power_cycle.hpp"
#include "providers/ownership.hpp"
#include "support/log.hpp"

namespace repool::opentofu {
namespace {

using providers::Server;

const std::string& name_in(const Request& request) {
  return request.kind == Request::Kind::Create ? request.order.identity.name : request.server.name;
}

void answer_order(Request& request, const Server* server) {
  if (server != nullptr && server->running && !server->address.empty()) {
    request.server = *server;
    return;
  }
  request.failure = std::make_exception_ptr(Unavailable(
      fmt::format("cannot create machine {}: {}", name_in(request),
                  server == nullptr ? "it has just gone"
                                    : "it exists, but it is off or has no address; start it or delete it")));
}

// Null if the server is gone.
PoolEntry* pool_of(const Server& server, Record& record) {
  for (auto& entry : record) {
    const auto* made = made_in(entry.second, server.name);
    if (made != nullptr && made->id == server.id) return &entry.second;
  }
  return nullptr;
}

class ModuleProvider : public providers::Provider {
 public:
  explicit ModuleProvider(Options options) : options_(std::move(options)) {
    for (const auto& credential : options_.credentials) {
      log::add_secret(credential.second);
      log::add_secret(trim(credential.second));
    }
  }

  providers::Listing list() override {
    auto record = read();
    if (std::ranges::any_of(record, [&](const auto& entry) { return is_due(entry.second); })) {
      // A list does not wait for an apply, which may take minutes.
      if (const std::unique_lock lock(module_mutex_, std::try_to_lock); lock) {
        record = read();
        for (auto& entry : record) check_if_due(entry.second);
      }
    }
    providers::Listing listing;
    for (const auto& entry : record) {
      for (const auto& [name, machine] : entry.second.machines) {
        if (machine.phase == Phase::Made && is_ours(machine.server))
          listing.servers.push_back(machine.server);
      }
      if (const auto& pool = entry.second; has_machine(pool, Phase::Made)) {
        listing.firewalls.push_back(
            {.name = pool.workspace,
             .role = pool.role,
             .sources = pool.firewall,
             .drift = pool.firewall_drifted ? "it may differ from its module's" : ""});
      }
    }
    std::ranges::sort(listing.servers, {}, &Server::name);
    return listing;
  }

  Server create(const providers::CreateRequest& order) override {
    return batcher_.submit({Request::Kind::Create, order, {}, order.recheck});
  }
  void power_off(const Server& server, const Recheck& recheck) override {
    batcher_.submit({Request::Kind::PowerOff, {}, server, recheck});
  }
  void destroy(const Server& server, const Recheck& recheck) override {
    batcher_.submit({Request::Kind::Destroy, {}, server, recheck});
  }

  // It shares no apply, since its plans may delete nothing.
  bool power_cycle(const Server& server, const Recheck& recheck) override {
    const std::lock_guard lock(module_mutex_);
    auto record = read();
    const auto* pool = pool_of(server, record);
    return pool != nullptr &&
           PowerCycle(options_, module_, record_store_, *pool, server.name).carry_out(recheck);
  }

  void update_firewalls(const FirewallSources& sources, const Recheck& recheck) override {
    for_each_pool([&](PoolEntry& pool) {
      const auto own = sources_for(pool.role, sources);
      if (has_machine(pool, Phase::Made) && (pool.firewall != own || pool.firewall_drifted))
        change_firewall(module_, record_store_, pool, own, recheck);
    });
  }

  void tidy() override {
    for_each_pool([&](PoolEntry& pool) {
      if (has_machine(pool, Phase::Ordered) || has_machine(pool, Phase::Gone)) change(pool, {});
      if (pool.machines.empty()) record_store_.remove(pool);
    });
  }

  bool has_traces() override { return !read().empty(); }

  InstanceTypeInfo offer(const MachineSpec& /*spec*/) override { return {}; }

 private:
  // One that fails does not keep the others from their turn.
  void for_each_pool(const std::function<void(PoolEntry&)>& action) {
    const std::lock_guard lock(module_mutex_);
    std::exception_ptr first_failure;
    for (auto& entry : read()) {
      try {
        action(entry.second);
      } catch (const Error&) {
        if (!first_failure) first_failure = std::current_exception();
      }
    }
    if (first_failure) std::rethrow_exception(first_failure);
  }

  bool is_ours(const Server& server) const {
    return providers::identity_in(options_.cluster, server.name, server.labels).has_value();
  }

  bool is_due(const PoolEntry& pool) const {
    return has_machine(pool, Phase::Made) &&
           std::chrono::abs(system_now() - pool.checked) >= options_.recheck_after;
  }

  Record read() {
    auto record = record_store_.read();
    const std::lock_guard lock(findings_mutex_);
    for (auto& [workspace, pool] : record) {
      const auto found = findings_.find(workspace);
      if (found != findings_.end() && found->second.revision == pool.revision) pool = found->second;
    }
    return record;
  }

  void check_if_due(PoolEntry& pool) {
    if (!is_due(pool)) return;
    pool = module_.check(pool);
    pool.checked = system_now();
    const std::lock_guard lock(findings_mutex_);
    findings_[pool.workspace] = pool;
  }

  Failures change(PoolEntry& pool, PoolChanges wishes) {
    return PoolChange(options_, module_, record_store_, pool).carry_out(std::move(wishes));
  }

  // The pool that the request is about; null if that is a server which is gone.
  PoolEntry* pool_for(const Request& request, Record& record) {
    if (request.kind != Request::Kind::Create) return pool_of(request.server, record);
    const auto& order = request.order;
    const auto workspace = record_store_.workspace_for(order.identity);
    for (auto& entry : record) {
      if (made_in(entry.second, order.identity.name) != nullptr) check_if_due(entry.second);
      const auto* server = made_in(entry.second, order.identity.name);
      if (server != nullptr &&
          providers::identity_in(options_.cluster, server->name, server->labels) != order.identity) {
        throw Error(fmt::format("cannot create machine {}: another, with the ID {}, has that name",
                                server->name, printable(server->id)));
      }
    }
    if (!record.contains(workspace)) {
      const PoolEntry pool{workspace,     order.identity.pool, order.identity.role,
                           random_hex(8), order.spec,          order.public_key};
      record.emplace(workspace, record_store_.save(pool));
    }
    auto& pool = record.at(workspace);
    if (!has_machine(pool, Phase::Made) && pool.firewall != order.firewall) {
      pool.firewall = order.firewall;
      pool = record_store_.save(pool);
    }
    return &pool;
  }

  void serve(const Batch& batch) {
    const std::lock_guard lock(module_mutex_);
    auto record = read();
    std::map<std::string, Batch> by_workspace;
    for (auto* request : batch) {
      try {
        if (const auto* pool = pool_for(*request, record)) by_workspace[pool->workspace].push_back(request);
      } catch (const Error&) {
        request->failure = std::current_exception();
      }
    }
    for (const auto& [workspace, requests] : by_workspace) serve_pool(record.at(workspace), requests);
  }

  void serve_pool(PoolEntry& pool, const Batch& requests) {
    PoolChanges wishes;
    Failures failures;
    for (const auto* request : requests) {
      const auto& name = name_in(*request);
      const auto* server = made_in(pool, name);
      wishes.rechecks.emplace(name, request->recheck);
      if (request->kind == Request::Kind::Create) {
        if (server == nullptr) wishes.orders.emplace(name, request->order);
      } else if (!is_ours(*server)) {
        failures[name] = foreign_machine(name);
      } else {
        (request->kind == Request::Kind::Destroy ? wishes.leaving : wishes.stopping).insert(name);
      }
    }
    if (!wishes.orders.empty() || !wishes.leaving.empty() || !wishes.stopping.empty())
      failures.merge(change(pool, std::move(wishes)));
    for (auto* request : requests) {
      const auto& name = name_in(*request);
      if (failures.contains(name)) {
        request->failure = failures.at(name);
      } else if (request->kind == Request::Kind::Create) {
        answer_order(*request, made_in(pool, name));
      }
    }
  }

  Options options_;
  RecordStore record_store_{options_};
  std::mutex module_mutex_;  // Held for a whole change or check.
  Module module_{options_};
  std::mutex findings_mutex_;
  Record findings_;  // Of checks. They are not saved, since a run that only lists holds no lease.
  Batcher batcher_{[this](const Batch& batch) { serve(batch); }};
};

}  // namespace

std::unique_ptr<providers::Provider> open_provider(Options options) {
  return std::make_unique<ModuleProvider>(std::move(options));
}

}  // namespace repool::opentofu
