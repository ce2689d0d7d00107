// A dispatcher on the in-memory ports, which a test lets run for a while and then looks at.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apply/dispatch/dispatcher.hpp"
#include "tests/support/fakes/world.hpp"
#include "tests/unit/dispatch/fiber_executor.hpp"

namespace repool::test {

// By cluster. Pools need names of their own, since a node's alias leaves the cluster out.
Desired fleet_of(const std::map<std::string, std::vector<Pool>>& clusters, const Policy& policy = {});

class DispatcherFixture : private apply::Revisions, private apply::Reporter {
 public:
  // The clusters of `first` have converged, and nothing of that is remembered.
  explicit DispatcherFixture(const Desired& first);
  ~DispatcherFixture() override;

  // Nothing stands for a manifest that is invalid.
  void push(std::optional<Desired> desired);
  void watch(apply::DispatcherOptions terms = {});
  void run_once(Duration timeout = 30min);
  void pass(Duration span) { fibers.play(span); }
  // Whether it came true within `limit`.
  bool comes_to(const std::function<bool()>& condition, Duration limit);
  void stop();

  // As stored: "Converged at c2".
  std::string standing(const std::string& cluster) const;
  bool reaches(const std::string& cluster, const std::string& wanted, Duration limit);
  apply::ClusterMetrics cluster_metrics(const std::string& cluster) const {
    return metrics_state.read().clusters.at(cluster);
  }
  std::size_t times_logged(const Naming& names) const;
  // Until `world.before_call` is reset, each call that starts so does this first.
  void on_call(const std::string& call, const std::function<void()>& action);

  World world;
  FiberExecutor fibers{world};
  apply::MetricsState metrics_state;
  std::optional<apply::Outcome> outcome;  // Once it has returned,
  std::string error;                      // or thrown.
  Lines log;
  Lines announced;
  std::vector<Time> readings;
  int moves_asked = 0;
  int open_adapters = 0;
  int login = 0;
  bool lags = false;  // The ref seems to have moved, whatever was fetched.
  std::vector<int> logins_opened;
  std::string lacks_secret;  // A cluster.

 private:
  void begin(const apply::DispatcherOptions& terms);
  apply::Revision read() override;
  void announce(const std::string& commit, apply::CommitState state) override;
  void note(const std::string& cluster, const std::string& text) override;
  void warn(const std::string& cluster, const std::string& text) override;
  void show(const std::string& /*cluster*/, const std::vector<apply::NodeProgress>& /*nodes*/) override {}

  std::optional<Desired> desired_;
  int commit_ = 0;
  std::map<std::string, Desired> history_;  // By commit.
};

}  // namespace repool::test
