// Runs, and how two of them take turns. What happens at a call is in simulation_calls.cpp.
#include "tests/faults/simulation/simulation.hpp"

#include <algorithm>

#include "model/error.hpp"

namespace repool::test {

// The ports that each process has for itself.
class Simulation::Adapters : public apply::Clock, public apply::Reporter {
 public:
  Adapters(Simulation& simulation, Run& run) : simulation_(simulation), world_(simulation.world), run_(run) {}

  Time now() override { return world_.now() + run_.skew; }
  bool stop_requested() override { return run_.stop; }
  void run_together(const std::vector<std::function<void()>>& tasks) override { world_.run_together(tasks); }
  void wait_until(Time deadline) override {
    simulation_.oracle.on_wait(run_);
    if (run_.stop) return;
    deadline -= run_.skew;
    run_.fiber ? simulation_.nap(deadline, true) : world_.wait_until(deadline);
  }

  void note(const std::string& /*cluster*/, const std::string& text) override { say(text); }
  void warn(const std::string& /*cluster*/, const std::string& text) override { say(text); }
  void show(const std::string& /*cluster*/, const std::vector<apply::NodeProgress>& /*nodes*/) override {}

 private:
  void say(const std::string& text) {
    if (simulation_.keeps_story_) simulation_.tell("    " + run_.name + " says: " + text);
  }

  Simulation& simulation_;
  World& world_;
  Run& run_;
};

Simulation::Simulation(bool keeps_story) : keeps_story_(keeps_story) {
  world.cloud.boot_time = 1s;
  world.before_call = [this](const std::string& name) { before_call(name); };
  world.after_call = [this](const std::string& /*name*/) { after_call(); };
}

void Simulation::tell(const std::string& line) {
  if (!keeps_story_) return;
  const auto stamp = std::to_string((world.now() - began_).count()) + " ms  ";
  while (effects_told_ < world.effects.size()) story_ += stamp + "  " + world.effects[effects_told_++] + "\n";
  if (!line.empty()) story_ += stamp + line + "\n";
}

void Simulation::push(const Desired& desired) {
  newest_ = desired;
  ++commit_;
}

Run& Simulation::new_run() {
  auto& run = runs_.emplace_back();
  run.name = "run " + std::to_string(runs_.size());
  run.desired = amend ? amend(newest_) : newest_;
  run.commit = commit_;
  run.skew = skew;
  return run;
}

std::string Simulation::execute(Run& run, Duration timeout) {
  Adapters own(*this, run);
  FakeStatusStore status_store(world, world.store, run.name);
  const apply::ClusterAccess access{[&](const std::string&) {
                                      return apply::Ports{world.cloud, world.cloud, own, status_store, own};
                                    },
                                    own};
  const apply::ReconcileRequest request{
      run.desired,
      {"commit" + std::to_string(run.commit), "A Tester", "Change the pools", ".", real_servers ? "" : "box",
       "main"},
      own.now() + timeout,
      [&] { return world.call("source", [&] { return run.commit != commit_; }); }};
  tell(run.name + " begins, on commit " + std::to_string(run.commit));
  ++running_;
  std::string phase = "gone";
  std::string message;
  try {
    const auto outcome = one_run(access, request, status_store.read());
    if (const auto* record = find_record(outcome.records, "prod")) {
      phase = to_string(record->phase);
      message = record->message;
      for (const auto& risk : record->risks) message += "; " + risk.name;
    }
  } catch (const Killed&) {
    phase = "killed";
    world.killed = false;
    if (holds_lease()) world.store.leases.at("prod").holder.expires = world.now() + lease_ttl;
  } catch (const Error& error) {
    phase = "threw";
    message = error.what();
  }
  --running_;
  last_message = message;
  oracle.on_wait(run);
  // The fakes keep watch too, but cannot tell a fault that came too late for a step. The oracle can.
  world.violations.clear();
  tell(run.name + " ends: " + phase + " " + message);
  return phase;
}

std::string Simulation::run(Duration timeout) {
  switch_to(&new_run());
  auto phase = execute(*current_, timeout);
  switch_to(nullptr);
  return phase;
}

void Simulation::expect_convergence() { check_ending(run(20min)); }

void Simulation::check_ending(const std::string& phase) {
  const std::string wanted = newest_.clusters.empty() ? "gone" : "Converged";
  oracle.require(phase == wanted, "S25: the run does not converge", phase);
  if (phase != wanted) return;
  // For the last pods to start.
  world.pass(10s);
  oracle.check_converged(newest_);
  const auto effects = world.effects.size();
  const auto leases = world.store.leases_taken;
  oracle.require(run(1min) == wanted && world.effects.size() == effects && world.store.leases_taken == leases,
                 "S27: an idle run does something");
}

void Simulation::switch_to(Run* run) {
  if (current_ != nullptr) std::swap(current_->context, world.cloud.context);
  current_ = run;
  if (current_ != nullptr) std::swap(current_->context, world.cloud.context);
  world.store.renewals_fail = current_ != nullptr && current_->lease_lapsed;
}

void Simulation::start_rival(Duration timeout) {
  rival_ = &new_run();
  rival_->fiber = std::make_unique<Fiber>([this, run = rival_, timeout] { execute(*run, timeout); });
  set_alarm(world.now(), std::nullopt);
}

void Simulation::await_rival() {
  while (has_rival()) world.pass(1s);
}

void Simulation::resume_rival() {
  Run* const first = current_;
  switch_to(rival_);
  ++rival_->naps;
  rival_->fiber->resume();
  switch_to(first);
}

// The timeline wakes only the first run, so the rival looks for changes a few times a second.
void Simulation::set_alarm(Time until, std::optional<int> wakes) {
  const auto delay = std::clamp<Duration>(until - world.now(), 5ms, 200ms);
  world.after(delay, [this, until, wakes, run = rival_, nap = rival_->naps] {
    if (run->naps != nap) return;
    const bool is_due = world.now() >= until || (wakes && *wakes != world.wakes);
    is_due ? resume_rival() : set_alarm(until, wakes);
  });
}

void Simulation::nap(Time until, bool wakes_early) {
  set_alarm(until, wakes_early ? std::optional(world.wakes) : std::nullopt);
  rival_->fiber->yield();
}

void Simulation::make_way() {
  if (current_->fiber) {
    nap(world.now(), false);
  } else if (has_rival()) {
    resume_rival();
  }
}

void Simulation::take_time(Duration span) {
  current_->fiber ? nap(world.now() + span, false) : world.pass(span);
}

bool Simulation::holds_lease() const {
  const auto lease = world.store.leases.find("prod");
  return lease != world.store.leases.end() && lease->second.holder.name == current_->name;
}

void Simulation::lapse_lease() {
  current_->lease_lapsed = world.store.renewals_fail = true;
  world.store.leases.at("prod").holder.expires = world.now() + lease_ttl;
}

bool Simulation::is_mid_step() const {
  return std::ranges::any_of(runs_, [](const Run& run) { return run.measured.has_value(); });
}

}  // namespace repool::test
