// Runs of repool on the in-memory ports, under the oracle's eyes, with a hook on both sides of every port
// call.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "tests/faults/simulation/fiber.hpp"
#include "tests/faults/simulation/oracle.hpp"

namespace repool::test {

enum class Side { Before, After };  // Of a call's effect.
enum class Fault { None, Unavailable, Error, Kill };

// One process.
struct Run : Suspect {
  PortCall call;
  Fault gate_fault = Fault::None;
  bool stop = false;
  Duration skew{};  // By which its clock is ahead.
  FakeCloud::KnownHosts context;

  // What its watches show until they catch up.
  struct View {
    const FakeCluster* api = nullptr;
    std::vector<Node> nodes;
    Workloads workloads;
    Time until;
  };
  std::optional<View> view;

  std::unique_ptr<Fiber> fiber;  // Only a rival has one.
  int naps = 0;                  // Tells the alarm of this nap from those of earlier ones.
};

class Simulation {
 public:
  explicit Simulation(bool keeps_story);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  void push(const Desired& desired);
  const Desired& newest() const { return newest_; }
  // One run on the newest commit. Gives its phase, "gone", "killed" or "threw".
  std::string run(Duration timeout);
  // A run that has to converge, then the oracle's last observation, then a run that has to do nothing.
  void expect_convergence();
  void check_ending(const std::string& phase);

  // A second run, which goes on whenever the first waits or makes way.
  void start_rival(Duration timeout);
  bool has_rival() const { return rival_ != nullptr && !rival_->fiber->has_ended(); }
  void await_rival();
  // One run from a source that the cluster does not follow. `recorded` is the status as that run has read it.
  void run_rival_source(apply::SourceRevision source_revision, Desired desired, Recorded recorded);

  // For `disturb`, and about the run whose call it is.
  Run& current() { return *current_; }
  bool is_in_run() const { return current_ != nullptr; }
  bool holds_lease() const;
  void make_way();
  void take_time(Duration span);
  void freeze_view(Duration span);
  void lapse_lease();
  // Whether some run has just measured etcd, and may be about to act on that.
  bool is_mid_step() const;

  bool has_api() const { return world.cloud.has_cluster("prod"); }
  void tell(const std::string& line);
  std::string story() const { return story_; }

  World world;
  Oracle oracle{world};
  std::function<Fault(const PortCall&, Side)> disturb;
  std::set<std::string> refusing_steps;  // Of the gate.
  std::function<void(const Pod&)> on_eviction;
  std::function<void(const PortCall&)> before_change;
  std::function<Desired(Desired)> amend;  // The newest commit, as a run is about to get it.
  std::string last_message;               // Of the run that ended last.
  bool real_servers = false;
  Duration skew{};          // Of the next run's clock.
  Duration lease_ttl = 3s;  // A waiting run asks every second, so the usual two minutes would only cost time.
  int refusals = 0;         // How often a gate has said no.
  int takeovers = 0;        // How often a run has changed something while another was there.

 private:
  class Adapters;

  Run& new_run();
  std::string execute(Run& run, Duration timeout);
  void switch_to(Run* run);
  void resume_rival();
  void nap(Time until, bool wakes_early);
  void set_alarm(Time until, std::optional<int> wakes);

  void before_call(const std::string& name);
  void after_call();
  void strike(Fault fault, Side side);
  void show_view();
  void update_view();
  GateAnswer answer_gate(const std::string& step, const Pod& pod);

  bool keeps_story_;
  std::string story_;
  Time began_ = world.now();
  std::size_t effects_told_ = 0;
  Desired newest_;
  int commit_ = 0;
  std::list<Run> runs_;
  Run* current_ = nullptr;
  Run* rival_ = nullptr;
  int running_ = 0;
};

}  // namespace repool::test
