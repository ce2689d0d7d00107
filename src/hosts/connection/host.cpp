#include "hosts/connection/host.hpp"

#include <fmt/format.h>

#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

constexpr Duration script_limit = 2min;
constexpr Duration probe_limit = 45s;
constexpr Duration between_probes_of_silent = 3s;
constexpr Duration between_probes_of_busy = 1s;
constexpr std::chrono::seconds task_limit = 45min;
// How long a host may be out of reach before its task is left to a later pass.
constexpr Duration task_reconnect_limit = 45s;

SshSetup stopped_by(SshSetup setup, std::stop_token stop) {
  setup.stop = std::move(stop);
  return setup;
}

std::string digest_of(const Script& script) { return sha256(script.text).substr(0, 16); }

}  // namespace

struct Host::Task {
  explicit Task(const std::string& line) {
    const auto words = split(trim(line), ' ');
    if (words.size() != 3) throw Error("it does not say which task is running");
    name = words[0];
    id = words[1];
    digest = words[2];
  }

  std::string name;
  std::string id;
  std::string digest;
};

struct Host::Outcome {
  bool lost = false;    // It was killed, or the host has booted.
  std::string failure;  // Empty if it succeeded.
};

Host::Host(const SshSetup& setup, const HostLogin& login, std::string host_key,
           std::function<void()> on_return)
    : follow_stop_(setup.stop, [this] { ending_.request_stop(); }),
      link_(stopped_by(setup, ending_.get_token()), login, std::move(host_key)),
      on_return_(std::move(on_return)),
      probe_result_{.problem = "it has not been asked", .login = login} {}

Host::~Host() { ending_.request_stop(); }

ProbeResult Host::probe_result() const {
  const std::lock_guard lock(mutex_);
  auto probe_result = probe_result_;
  probe_result.host_key = link_.host_key();
  return probe_result;
}

void Host::note(bool PendingOps::*which, bool value) {
  const std::lock_guard lock(mutex_);
  probe_result_.pending_ops.*which = value;
}

Probe Host::probe() {
  static const auto script = make_script("probe");
  const auto result = link_.run(script.text, probe_limit);
  if (result.exit_code != 0) throw Unavailable("its state cannot be read: " + telling_end(result.errors));
  try {
    return parse_probe(result.output);
  } catch (const Error& error) {
    throw Unavailable(error.what());
  }
}

void Host::look() {
  const std::lock_guard one_at_a_time(probing_);
  std::optional<Probe> answer;
  auto contact = Contact::Answers;
  std::string problem;
  // An old connection may be dead though the host is not, as after a reboot.
  for (int tries = link_.connected() ? 2 : 1; tries > 0 && !answer; --tries) {
    try {
      answer = probe();
    } catch (const Unavailable& error) {
      contact =
          dynamic_cast<const HostKeyChanged*>(&error) != nullptr ? Contact::KeyChanged : Contact::Silent;
      problem = error.what();
    }
  }
  // That says nothing about the host.
  if (!answer && ending_.stop_requested()) return;
  const std::lock_guard lock(mutex_);
  looked_at_ = std::chrono::steady_clock::now();
  probe_result_.contact = answer ? Contact::Answers : contact;
  probe_result_.problem = answer ? "" : problem;
  if (!answer) return;
  if (is_cloud_login(link_.login()) && !answer->own_host_key.empty()) link_.pin(answer->own_host_key);
  probe_result_.probe = std::move(answer);
  probe_result_.pending_ops.left_off = probe_result_.pending_ops.let_go = false;
}

void Host::look_without_delay() {
  std::unique_lock lock(mutex_);
  if (!looked_at_ || probe_result_.contact == Contact::Answers) {
    lock.unlock();
    return look();
  }
  if (looking_in_background_ || std::chrono::steady_clock::now() < *looked_at_ + between_probes_of_silent)
    return;
  looking_in_background_ = true;
  background_ = std::jthread([this] {
    try {
      look();
      if (probe_result().contact == Contact::Answers && on_return_) on_return_();
    } catch (const std::exception& error) {
      log::warning(error.what());
    }
    const std::lock_guard again(mutex_);
    looking_in_background_ = false;
  });
}

bool Host::is_due(Duration longest_age) const {
  const std::lock_guard lock(mutex_);
  if (!looked_at_ || probe_result_.contact != Contact::Answers || !link_.connected()) return true;
  const bool busy = probe_result_.probe->state.busy;
  return std::chrono::steady_clock::now() >= *looked_at_ + (busy ? between_probes_of_busy : longest_age);
}

std::string Host::read(const Script& script, const std::function<void(std::string_view)>& on_output) {
  auto result = link_.run(script.text, script_limit, on_output);
  if (result.exit_code != 0) throw Error(telling_end(result.errors));
  return std::move(result.output);
}

void Host::change(const Script& script) {
  try {
    read(script);
  } catch (const Error&) {
    look();
    throw;
  }
  look();
}

std::string Host::read_patiently(const Script& script) {
  const auto deadline = std::chrono::steady_clock::now() + task_reconnect_limit;
  while (true) {
    try {
      return read(script);
    } catch (const HostKeyChanged&) {
      throw;
    } catch (const Unavailable&) {
      if (std::chrono::steady_clock::now() >= deadline || !pause_unless_stopped(1s, ending_.get_token()))
        throw;
    }
  }
}

void Host::log_progress(const std::string& line) const {
  const auto text =
      fmt::format("{}: {}", link_.login().endpoint, printable(line.substr(line.find(' ') + 1, 400)));
  line.starts_with("warning") ? log::warning(text) : log::info(text);
}

Host::Outcome Host::await(const Task& task, const std::function<void()>& meanwhile) {
  const auto script = make_script("task_wait", {{"name", task.name}, {"id", task.id}});
  // The first line is the status.
  std::size_t logged = 1;
  while (true) {
    const auto output = read_patiently(script);
    const auto lines = split(output, '\n');
    const auto status = output.substr(0, output.find('\n'));
    for (; (status == "running" || status == "0") && logged < lines.size(); ++logged)
      log_progress(lines[logged]);
    if (status == "running" && meanwhile) meanwhile();
    if (status == "running") continue;
    if (status == "0") return {};
    if (status == "lost") return {true, "it was cut short, by a reboot or a time limit"};
    return {false, fmt::format("{} (all of it is in /var/log/repool/{}.log there)",
                               telling_end(output.substr(status.size())), printable(task.name))};
  }
}

bool Host::collect(const Task& task, const Script& ours, const std::function<void()>& meanwhile) {
  Outcome outcome;
  try {
    outcome = await(task, meanwhile);
  } catch (const Unavailable&) {
    look();
    throw;
  }
  look();
  const bool is_ours = task.digest == digest_of(ours);
  if (outcome.failure.empty()) return is_ours;
  if (is_ours && outcome.lost) throw Unavailable(outcome.failure);
  if (is_ours) throw Error(outcome.failure);
  log::warning(fmt::format("an earlier task, {}, has failed on {}: {}", task.name, link_.login().endpoint,
                           outcome.failure));
  return false;
}

void Host::run_task(const Script& script, const std::function<void()>& meanwhile) {
  log::debug(fmt::format("running {} on {}", script.name, link_.login().endpoint));
  const auto start = make_script("task_start", {{"name", script.name},
                                                {"id", random_hex(8)},
                                                {"digest", digest_of(script)},
                                                {"text", script.text},
                                                {"limit_seconds", std::to_string(task_limit.count())}});
  while (!collect(Task(read_patiently(start)), script, meanwhile)) continue;
}

bool Host::settle(const Script& ours, const std::function<void()>& meanwhile) {
  look();
  const auto seen = probe_result();
  if (ending_.stop_requested()) throw Unavailable("repool was asked to stop");
  if (seen.contact != Contact::Answers) throw Unavailable(seen.problem);
  if (!seen.probe->state.busy) return false;
  const auto current = read(make_script("task_current"));
  if (!current.empty()) return collect(Task(current), ours, meanwhile);
  look();
  return false;
}

}  // namespace repool::hosts
