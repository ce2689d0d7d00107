#include "sandbox/control_plane/control_plane.hpp"

#include <fmt/format.h>

#include "model/error.hpp"
#include "sandbox/kubelet/kubelets.hpp"
#include "support/log.hpp"

namespace repool::sandbox {

namespace {

// Here rather than in `initialise`, so that an API is never up on a machine that is not set up, even after a
// crash.
void finish_founding(MachineStore& machine_store, const std::string& cluster) {
  for (const auto& record : machine_store.list(cluster, Role::Control)) {
    machine_store.install(record.machine.id,
                          [](Installation& installed) { installed.set_up |= installed.founder; });
  }
}

}  // namespace

ControlPlane::ControlPlane(const Runtime& runtime, MachineStore& machine_store, std::filesystem::path folder,
                           Access access)
    : folder_(std::move(folder)),
      first_access_(std::move(access)),
      members_(runtime, machine_store, folder_, first_access_.cluster),
      thread_([this, &runtime, &machine_store](const std::stop_token& stop) {
        run(runtime, machine_store, stop);
      }) {}

Api ControlPlane::await_ready(const std::stop_token& stop) {
  // A port that someone else took first costs one attempt.
  constexpr int attempts = 3;
  std::unique_lock lock(mutex_);
  if (ready_) return *ready_;
  const int give_up_at = failures_ + attempts;
  ++waiters_;
  changed_.notify_all();
  changed_.wait_for(lock, stop, start_limit + 45s,
                    [&] { return ready_ || stopped_ || lacks_quorum_ || failures_ >= give_up_at; });
  --waiters_;
  if (ready_) return *ready_;

  const auto subject = "the control plane of cluster " + first_access_.cluster;
  if (stopped_ || stop.stop_requested()) throw Unavailable(subject + " was stopped");
  if (lacks_quorum_) throw NoQuorum(subject + " does not start: too few of its etcd members run");
  const auto message = fmt::format("{} does not start: {}", subject, last_failure_);
  if (failures_ >= give_up_at) throw Error(message);
  throw Unavailable(message);
}

std::optional<Api> ControlPlane::api() {
  const std::lock_guard lock(mutex_);
  return ready_;
}

void ControlPlane::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  members_.stop();
  const std::lock_guard lock(mutex_);
  ready_.reset();
  stopped_ = true;
  changed_.notify_all();
}

void ControlPlane::run(const Runtime& runtime, MachineStore& machine_store, const std::stop_token& stop) {
  Components servers(runtime, folder_, first_access_);
  std::shared_ptr<kube::Client> client;
  std::unique_ptr<Kubelets> kubelets;
  Duration pause = 0ms;
  while (rest(pause, stop)) {
    const auto began = Steady::now();
    try {
      await_quorum(stop);
      const auto api = servers.start(stop);
      if (client != api.client) {
        kubelets.reset();
        client = api.client;
        kubelets = std::make_unique<Kubelets>(*client, machine_store);
      }
      finish_founding(machine_store, first_access_.cluster);
      publish(api);
      while (rest(200ms, stop)) {
        servers.require_running();
        kubelets->look_at_switches();
      }
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) publish_failure(error.what());
    }
    pause = Steady::now() - began > 1min ? 0ms : std::clamp<Duration>(pause * 2, 100ms, 30s);
  }
  // First, so that no kubelet is left waiting for an answer.
  servers.kill();
}

void ControlPlane::await_quorum(const std::stop_token& stop) {
  // Members that were killed need a while to read their logs and to elect a leader.
  constexpr Duration timeouts = 30s;
  const auto set_lacking = [&](bool lacking) {
    const std::lock_guard lock(mutex_);
    lacks_quorum_ = lacking;
    changed_.notify_all();
  };
  const auto settled = [&] { return stop.stop_requested() || members_.serving(); };
  const bool in_time = poll_until(timeouts, [&] {
    if (settled()) return true;
    members_.throw_last_failure();
    return false;
  });
  if (!in_time) set_lacking(true);
  while (!poll_until(1h, settled)) continue;
  set_lacking(false);
  if (stop.stop_requested()) throw Unavailable("the control plane is stopping");
}

void ControlPlane::publish(const Api& api) {
  log::info(fmt::format("{}: ready on port {}", api.access.cluster, api.access.port));
  const std::lock_guard lock(mutex_);
  ready_ = api;
  changed_.notify_all();
}

void ControlPlane::publish_failure(const std::string& message) {
  log::warning(fmt::format("{}: {}", first_access_.cluster, message));
  const std::lock_guard lock(mutex_);
  ready_.reset();
  ++failures_;
  last_failure_ = message;
  changed_.notify_all();
}

bool ControlPlane::rest(Duration pause, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, pause, [&] { return !ready_ && waiters_ > 0; });
  return !stop.stop_requested();
}

}  // namespace repool::sandbox
