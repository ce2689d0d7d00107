#include "tests/e2e/commands/api_clients.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "kube/objects/fields.hpp"
#include "model/error.hpp"

namespace repool::test {
namespace {

const std::string config_maps = "/api/v1/namespaces/default/configmaps";

std::string kubelet_of(const nlohmann::json& node) {
  return kube::text_at(node, {"status", "nodeInfo", "kubeletVersion"});
}

}  // namespace

Writer::Writer(ClusterApi& api)
    : api_(api), thread_([this](const std::stop_token& stop) {
        for (int serial = 0; !stop.stop_requested(); ++serial) {
          std::this_thread::sleep_for(100ms);  // Its pace, which leaves the processors to the cluster.
          const auto name = "write-" + std::to_string(serial);
          const nlohmann::json object{{"metadata", {{"name", name}}}};
          try {
            api_.client().expect(
                {.method = "POST", .path = config_maps, .body = object.dump(), .retry = false, .stop = stop});
          } catch (const Error&) {
            continue;
          }
          const std::lock_guard lock(mutex_);
          acknowledged_.push_back(name);
        }
      }) {
  await_write();
}

void Writer::await_write() {
  const auto before = acknowledged().size();
  REQUIRE(eventually([&] { return acknowledged().size() > before; }));
}

Lines Writer::lost_writes() {
  auto lost = acknowledged();
  std::set<std::string> stored;
  api_.client().list(config_maps, [&](const nlohmann::json& item) {
    stored.insert(kube::text_at(item, {"metadata", "name"}));
  });
  std::erase_if(lost, [&](const std::string& name) { return stored.contains(name); });
  return lost;
}

Lines Writer::acknowledged() {
  const std::lock_guard lock(mutex_);
  return acknowledged_;
}

VersionHistory::VersionHistory(ClusterApi& api)
    : watch_(api.client(), "/api/v1/nodes",
             {.on_listed = [this](const nlohmann::json& node) { see(node, kubelet_of(node)); },
              .on_changed = [this](const nlohmann::json& node) { see(node, kubelet_of(node)); },
              .on_deleted = [this](const nlohmann::json& node) { see(node, "gone"); }}) {
  watch_.require_current();
  const std::lock_guard lock(mutex_);
  changes_.clear();
}

Lines VersionHistory::changes() {
  const std::lock_guard lock(mutex_);
  return changes_;
}

void VersionHistory::see(const nlohmann::json& node, const std::string& state) {
  const auto name = kube::text_at(node, {"metadata", "name"});
  const std::lock_guard lock(mutex_);
  if (std::exchange(states_[name], state) == state) return;
  changes_.push_back(kube::text_at(node, {"metadata", "labels", "repool.dev/pool"}) +
                     name.substr(name.rfind('-')) + ' ' + state);
}

}  // namespace repool::test
