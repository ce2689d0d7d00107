#include "tests/e2e/commands/pod_history.hpp"

#include <nlohmann/json.hpp>

namespace repool::test {

PodHistory::PodHistory(ClusterApi& api)
    : watch_(api.client(), "/api/v1/namespaces/default/pods",
             {.on_list_begin = [] {},
              .on_listed = [this](const nlohmann::json& pod) { see(pod); },
              .on_list_end =
                  [this] {
                    const std::lock_guard lock(mutex_);
                    listed_ = true;
                  },
              .on_changed = [this](const nlohmann::json& pod) { see(pod); },
              .on_deleted = [this](const nlohmann::json& pod) { see(pod); }}) {
  REQUIRE(eventually([&] {
    const std::lock_guard lock(mutex_);
    return listed_;
  }));
}

void PodHistory::see(const nlohmann::json& pod) {
  const std::lock_guard lock(mutex_);
  const auto& metadata = pod.at("metadata");
  const std::string uid = metadata.at("uid");
  auto& app = apps_[metadata.at("labels").at("app")];
  const bool leaving = metadata.contains("deletionTimestamp");
  if (leaving && app.departed_uids.insert(uid).second) {
    app.departures.push_back(metadata.at("name"));
    grace_[metadata.at("name")] = metadata.at("deletionGracePeriodSeconds");
  }
  app.ready_uids.erase(uid);
  if (!leaving && condition_status(pod, "Ready") == "True") app.ready_uids.insert(uid);
  app.lowest_ready = listed_ ? std::min(app.lowest_ready, app.ready_uids.size()) : app.ready_uids.size();
}

Lines PodHistory::departures(const std::string& app) {
  const std::lock_guard lock(mutex_);
  return apps_[app].departures;
}

int PodHistory::lowest_ready(const std::string& app) {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(apps_[app].lowest_ready);
}

int PodHistory::grace_seconds(const std::string& pod) {
  const std::lock_guard lock(mutex_);
  return grace_.at(pod);
}

}  // namespace repool::test
