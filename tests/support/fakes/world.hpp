// All in-memory ports, wired up for one scenario. It fails the test if a safety promise was broken in it.
#pragma once

#include "tests/support/fakes/fake_cloud.hpp"
#include "tests/support/fakes/fake_status_store.hpp"
#include "tests/support/fakes/manifests.hpp"
#include "tests/support/fakes/one_run.hpp"
#include "tests/support/fakes/skewed_clock.hpp"

namespace repool::test {

class World : public Timeline, public apply::Reporter {
 public:
  World() = default;
  explicit World(const Desired& first) { begin_with(first); }
  ~World() override;

  // Before the first push: the machines are a cloud's, and not the sandbox's.
  void use_real_servers();
  // Applies this manifest, and forgets the effects and the log of that.
  void begin_with(const Desired& first);
  // Makes this the newest commit.
  void push(const Desired& desired);
  // One run on the newest commit, as the command would make it.
  RunOutcome run(Duration timeout = 30min);
  // The phase of "prod" after a push and a run; "gone" if it has none.
  std::string apply(const Desired& desired, Duration timeout = 30min);
  std::string rerun(Duration timeout = 30min);
  ClusterPlan plan(const Desired& desired);
  apply::ClusterAccess access();

  FakeCluster& api() { return cloud.cluster("prod"); }
  const ClusterRecord& status() const { return store.records.at("prod"); }
  // The recorded waits of "prod", as "Reason: message".
  std::string waits() const;
  // Runs `action` once, the next time that a call which starts with this text has had its effect.
  void once_after(const std::string& call, const std::function<void()>& action);

  void note(const std::string& cluster, const std::string& text) override;
  void warn(const std::string& cluster, const std::string& text) override;
  void show(const std::string& cluster, const std::vector<apply::NodeProgress>& nodes) override;

  SkewedClock runner_clock{*this};
  FakeCloud cloud{*this};
  StoredStatus store;
  FakeStatusStore status_store{*this, store};

  std::string log;
  std::set<std::string> shown;  // Every "alias: state" that was ever on display.

 private:
  std::string sandbox_ = "box";
  Desired desired_;
  int commit_ = 0;
};

// The position of an effect, which has to be there.
std::ptrdiff_t when(const Timeline& timeline, const std::string& effect);

}  // namespace repool::test
