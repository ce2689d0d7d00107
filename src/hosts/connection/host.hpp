// One host: what was last seen of it, and the scripts and tasks that run on it. May be used from several
// threads.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

#include "hosts/inventory/classify.hpp"
#include "hosts/ssh/script.hpp"
#include "hosts/ssh/ssh.hpp"

namespace repool::hosts {

// The messages of what it throws give only the cause. Unavailable means that the host was not reached.
class Host {
 public:
  // `on_return` is called, from another thread, when a silent host answers again.
  Host(const SshSetup& setup, const HostLogin& login, std::string host_key, std::function<void()> on_return);
  ~Host();

  SshLink& link() { return link_; }
  ProbeResult probe_result() const;
  void note(bool PendingOps::*which, bool value);

  // Probes it now. It throws only if the private key is missing or unfit.
  void look();
  // Likewise, but a host that is known to be silent is probed in the background.
  void look_without_delay();
  // Whether the last probe may be out of date: soon for a host that is at work, or silent.
  bool is_due(Duration longest_age) const;

  // Gives its output, and throws unless it succeeds.
  std::string read(const Script& script, const std::function<void(std::string_view)>& on_output = {});
  // For a short change. The probe result is fresh afterwards.
  void change(const Script& script);
  // For a long one, which goes on if the connection or this process ends. If the same is at work already, it
  // waits for that one; if another, it comes after it. Its progress goes to the log, and `meanwhile` is
  // called every few seconds.
  void run_task(const Script& script, const std::function<void()>& meanwhile = {});
  // Waits for the task that is at work, if any. True if that was `ours`; it then throws if that failed.
  bool settle(const Script& ours = {}, const std::function<void()>& meanwhile = {});

 private:
  struct Task;
  struct Outcome;

  Probe probe();
  Outcome await(const Task& task, const std::function<void()>& meanwhile);
  void log_progress(const std::string& line) const;
  bool collect(const Task& task, const Script& ours, const std::function<void()>& meanwhile);
  std::string read_patiently(const Script& script);

  std::stop_source ending_;
  const std::stop_callback<std::function<void()>> follow_stop_;
  SshLink link_;
  const std::function<void()> on_return_;
  std::mutex probing_;  // So that an earlier probe never replaces a later one.
  mutable std::mutex mutex_;
  ProbeResult probe_result_;
  std::optional<std::chrono::steady_clock::time_point> looked_at_;
  bool looking_in_background_ = false;
  std::jthread background_;
};

// Sets one of a host's notes for as long as it exists.
class PendingOp {
 public:
  PendingOp(std::shared_ptr<Host> host, bool PendingOps::*which) : host_(std::move(host)), which_(which) {
    host_->note(which_, true);
  }
  ~PendingOp() { host_->note(which_, false); }
  PendingOp(const PendingOp&) = delete;
  PendingOp& operator=(const PendingOp&) = delete;

 private:
  std::shared_ptr<Host> host_;
  bool PendingOps::*which_;
};

}  // namespace repool::hosts
