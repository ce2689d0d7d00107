#include "sandbox/control_plane.hpp"

#include <fmt/format.h>

#include "model/error.hpp"
#include "sandbox/kubelets.hpp"
#include "support/log.hpp"

namespace repool::sandbox {

ControlPlane::ControlPlane(const Runtime& runtime, const Fleet& fleet, std::filesystem::path folder,
                           Access access)
    : folder_(std::move(folder)),
      first_access_(std::move(access)),
      thread_([this, &runtime, &fleet](const std::stop_token& stop) { run(runtime, fleet, stop); }) {}

Api ControlPlane::await_ready(const std::stop_token& stop) {
  // A port that someone else took first costs one attempt.
  constexpr int attempts = 3;
  std::unique_lock lock(mutex_);
  if (ready_) return *ready_;
  const int give_up_at = failures_ + attempts;
  ++waiters_;
  changed_.notify_all();
  changed_.wait_for(lock, stop, start_limit + 45s,
                    [&] { return ready_ || stopped_ || failures_ >= give_up_at; });
  --waiters_;
  if (ready_) return *ready_;

  const auto subject = "the control plane of cluster " + first_access_.cluster;
  if (stopped_ || stop.stop_requested()) throw Unavailable(subject + " was stopped");
  const auto message = fmt::format("{} does not start: {}", subject, last_failure_);
  if (failures_ >= give_up_at) throw Error(message);
  throw Unavailable(message);
}

void ControlPlane::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  const std::lock_guard lock(mutex_);
  ready_.reset();
  stopped_ = true;
  changed_.notify_all();
}

void ControlPlane::run(const Runtime& runtime, const Fleet& fleet, const std::stop_token& stop) {
  Servers servers(runtime, folder_, first_access_);
  std::shared_ptr<kube::Client> client;
  std::unique_ptr<Kubelets> kubelets;
  Duration pause = 0ms;
  while (rest(pause, stop)) {
    const auto began = Steady::now();
    try {
      const auto api = servers.start(stop);
      if (client != api.client) {
        kubelets.reset();
        client = api.client;
        kubelets = std::make_unique<Kubelets>(*client, fleet);
      }
      publish(api);
      while (rest(500ms, stop)) servers.require_running();
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) publish_failure(error.what());
    }
    pause = Steady::now() - began > 1min ? 0ms : std::clamp<Duration>(pause * 2, 100ms, 30s);
  }
  // First, so that no kubelet is left waiting for an answer.
  servers.kill();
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
