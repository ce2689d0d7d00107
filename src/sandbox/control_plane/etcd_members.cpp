#include "sandbox/control_plane/etcd_members.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etcd/gateway.hpp"
#include "support/log.hpp"

namespace repool::sandbox {

struct EtcdMembers::Kept {
  Kept(const Runtime& runtime, const std::filesystem::path& folder, const MachineRecord& record)
      : member(runtime, folder, record) {}

  MemberProcess member;
  std::optional<Steady::time_point> started;  // Set until it is seen to have ended.
  Steady::time_point not_before;
  Duration pause{};
};

EtcdMembers::EtcdMembers(const Runtime& runtime, const MachineStore& machine_store,
                         std::filesystem::path folder, std::string cluster)
    : runtime_(runtime),
      machine_store_(machine_store),
      folder_(std::move(folder)),
      cluster_(std::move(cluster)),
      credentials_(read_etcd_credentials(folder_)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void EtcdMembers::settle() {
  std::unique_lock lock(mutex_);
  const int asked = ++passes_asked_;
  changed_.notify_all();
  changed_.wait(lock, [&] { return stopped_ || passes_done_ >= asked; });
}

void EtcdMembers::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

std::vector<etcd::Peer> EtcdMembers::peers() {
  std::vector<etcd::Peer> found;
  const auto machines = machine_store_.list(cluster_, Role::Control);
  const std::lock_guard lock(mutex_);
  for (const auto& record : machines) {
    found.push_back({.node = record.machine.identity.name, .peer_url = peer_url_of(record.machine)});
    const auto url = urls_.find(record.installed.member_key);
    if (record.answers() && url != urls_.end()) found.back().endpoint = {url->second, credentials_};
  }
  return found;
}

bool EtcdMembers::serving() {
  const std::lock_guard lock(mutex_);
  return serving_;
}

void EtcdMembers::throw_last_failure() {
  const std::lock_guard lock(mutex_);
  if (urls_.empty() && !last_failure_.empty()) throw Error(std::exchange(last_failure_, ""));
}

void EtcdMembers::run(const std::stop_token& stop) {
  KeptByKey all;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const int asked = passes_asked_;
    lock.unlock();
    try {
      auto machines = machine_store_.list(cluster_, Role::Control);
      std::erase_if(machines,
                    [](const MachineRecord& record) { return record.installed.member_key.empty(); });
      for (const auto& record : machines) {
        auto& kept = all.try_emplace(record.installed.member_key, runtime_, folder_, record).first->second;
        if (record.answers()) keep_running(kept);
      }
      // Before its member ends, so that the API server's first try at another finds one.
      choose_server(all, machines, stop);
      end_unwanted(all, machines);
      publish(all);
    } catch (const std::exception& error) {
      log::warning(fmt::format("{}: {}", cluster_, error.what()));
    }
    lock.lock();
    passes_done_ = asked;
    changed_.notify_all();
    changed_.wait_for(lock, stop, 100ms, [&] { return passes_asked_ != asked; });
  }
  urls_.clear();
  stopped_ = true;
  changed_.notify_all();
}

void EtcdMembers::keep_running(Kept& kept) {
  auto& process = kept.member.process();
  if (process.running()) return;
  try {
    if (kept.started) process.require_running();
    if (Steady::now() < kept.not_before) return;
    kept.member.start();
    kept.started = Steady::now();
  } catch (const Error& error) {
    // One that was removed ends again and again, as it does under a kubelet.
    const bool lasted = kept.started && Steady::now() - *kept.started > 1min;
    kept.pause = lasted ? 0ms : std::clamp<Duration>(kept.pause * 3, 100ms, 30s);
    kept.not_before = Steady::now() + kept.pause;
    kept.started.reset();
    log::warning(fmt::format("{}: {}", cluster_, error.what()));
    const std::lock_guard lock(mutex_);
    last_failure_ = error.what();
  }
}

void EtcdMembers::choose_server(KeptByKey& all, const std::vector<MachineRecord>& machines,
                                const std::stop_token& stop) {
  std::vector<const MachineRecord*> fit;
  for (const auto& record : machines) {
    const auto& key = record.installed.member_key;
    if (!record.answers() || record.installed.withdrawn || !all.at(key).started) continue;
    if (key == server_) return;
    fit.push_back(&record);
  }
  server_.clear();
  // The newest is the least likely to go next.
  std::ranges::sort(fit, std::greater(), [](const MachineRecord* record) { return record->machine.created; });
  for (const auto* record : fit) {
    const auto& member = all.at(record->installed.member_key).member;
    try {
      etcd::Gateway({member.url(), credentials_}, stop).prove_quorum(2s);
    } catch (const Error&) {
      continue;  // It is starting, a learner or removed, or there is no quorum.
    }
    member.take_link();
    server_ = record->installed.member_key;
    return;
  }
}

void EtcdMembers::end_unwanted(KeptByKey& all, const std::vector<MachineRecord>& machines) const {
  for (auto entry = all.begin(); entry != all.end();) {
    const auto record = std::ranges::find(
        machines, entry->first, [](const MachineRecord& each) { return each.installed.member_key; });
    auto& kept = entry->second;
    if (record == machines.end()) {
      kept.member.clear();
      remove_tree(MemberProcess::data_folder(folder_) / entry->first);
      entry = all.erase(entry);
      continue;
    }
    if (!record->answers()) {
      kept.member.process().kill();
      kept.started.reset();
    }
    ++entry;
  }
}

void EtcdMembers::publish(const KeptByKey& all) {
  const std::lock_guard lock(mutex_);
  urls_.clear();
  for (const auto& [key, kept] : all) {
    if (kept.started) urls_[key] = kept.member.url();
  }
  serving_ = !server_.empty();
}

}  // namespace repool::sandbox
