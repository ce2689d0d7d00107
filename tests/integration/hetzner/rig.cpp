#include "tests/integration/hetzner/rig.hpp"

#include <thread>
#include <utility>

namespace repool::test {

HetznerRig::HetznerRig() : provider(hetzner::open_provider(options())) {
  tell("settings", R"({"real_time": false})");
  log::set_level(log::Level::Debug);
  log::redirect([this](std::string_view line) {
    const std::lock_guard lock(log_mutex_);
    log_ += line;
  });
}

HetznerRig::~HetznerRig() { log::redirect({}); }

hetzner::Options HetznerRig::options(const std::string& cluster) {
  const auto pause = [this](Duration duration) {
    if (at_next_pause) std::exchange(at_next_pause, {})();
    cloud.control("advance", {{"seconds", std::chrono::duration<double>(duration).count()}});
  };
  return {.cluster = cluster, .token = HcloudStandIn::token(), .endpoint = cloud.endpoint(), .pause = pause};
}

std::unique_ptr<providers::Provider> HetznerRig::open(const std::string& cluster) {
  return hetzner::open_provider(options(cluster));
}

MachineSpec HetznerRig::spec() const {
  return {.provider = "hetzner",
          .provider_type = "hetzner",
          .region = "fsn1",
          .server_type = "cpx22",
          .image = "ubuntu-24.04",
          .storage_disk_gb = 50};
}

void HetznerRig::lose_next_creation() {
  tell("fail", R"({"match": "^POST /v1/servers$", "after": true, "drop": "midway"})");
}

void HetznerRig::break_a_page(bool broken) {
  tell("settings", broken ? R"({"largest_page": 1})" : R"({"largest_page": 50})");
  broken ? tell("fail", R"({"match": "&page=2$", "times": -1})") : tell("heal");
}

providers::CreateRequest HetznerRig::order(int ordinal, Role role) const {
  auto machine = spec();
  if (role == Role::Control) machine.storage_disk_gb = 0;
  return order_of("prod", role == Role::Control ? "main" : "web", ordinal, machine, role);
}

Json HetznerRig::tell(const std::string& command, const std::string& body) {
  return cloud.control(command, Json::parse(body));
}

Json HetznerRig::plant(const std::string& kind, const std::string& name, const StringMap& labels,
                       const std::string& more) {
  auto body = Json::parse(more);
  body["name"] = name;
  body["labels"] = labels;
  return cloud.control("plant", {{"kind", kind}, {"body", body}});
}

void HetznerRig::change(const std::string& kind, const std::string& name, const std::string& fields) {
  cloud.control("change", {{"kind", kind}, {"name", name}, {"set", Json::parse(fields)}});
}

Json HetznerRig::find(const std::string& kind, const std::string& name) {
  const auto state = cloud.state();
  for (const auto& one : state.at(kind)) {
    if (one.at("name") == name) return one;
  }
  return nullptr;
}

std::string HetznerRig::logged() {
  const std::lock_guard lock(log_mutex_);
  return log_;
}

Lines failures_of_all(int count, const std::function<void(int)>& task) {
  Lines failures(static_cast<std::size_t>(count));
  std::vector<std::thread> threads;
  threads.reserve(failures.size());
  for (int number = 1; number <= count; ++number) {
    threads.emplace_back(
        [&, number] { failures[static_cast<std::size_t>(number - 1)] = failure_of([&] { task(number); }); });
  }
  for (auto& thread : threads) thread.join();
  std::erase(failures, failure_of([] {}));
  return failures;
}

}  // namespace repool::test
