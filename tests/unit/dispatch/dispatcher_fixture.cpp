#include "tests/unit/dispatch/dispatcher_fixture.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "diff/state/inventory.hpp"
#include "model/error.hpp"

namespace repool::test {

Desired fleet_of(const std::map<std::string, std::vector<Pool>>& clusters, const Policy& policy) {
  auto desired = no_clusters();
  for (const auto& [name, pools] : clusters) {
    auto one = prod(pools, policy);
    desired.pool_names.merge(one.pool_names);
    desired.clusters.emplace_back(one.clusters.at(0)).name = name;
  }
  return desired;
}

DispatcherFixture::DispatcherFixture(const Desired& first) {
  push(first);
  run_once();
  pass(30min);
  REQUIRE(apply::state_of(outcome.value()) == apply::CommitState::Converged);
  world.effects.clear();
  world.store.commits.clear();
  world.store.leases_taken = 0;
  metrics_state.edit([](apply::MetricValues& metric_values) { metric_values = {}; });
  log.clear();
  readings.clear();
  logins_opened.clear();
  moves_asked = 0;
}

DispatcherFixture::~DispatcherFixture() {
  world.before_call = nullptr;
  stop();
  CHECK(open_adapters == 0);
}

void DispatcherFixture::push(std::optional<Desired> desired) {
  desired_ = std::move(desired);
  ++commit_;
  if (desired_) history_["c" + std::to_string(commit_)] = *desired_;
}

void DispatcherFixture::begin(const apply::DispatcherOptions& terms) {
  outcome.reset();
  world.stop = false;
  fibers.start([this, terms] {
    try {
      outcome = apply::dispatch({*this, fibers, fibers.clock(), *this, metrics_state}, terms);
    } catch (const Error& failure) {
      error = failure.what();
    }
  });
}

void DispatcherFixture::watch(apply::DispatcherOptions terms) {
  terms.watch = true;
  begin(terms);
}

void DispatcherFixture::run_once(Duration timeout) { begin({.deadline = world.now() + timeout}); }

bool DispatcherFixture::comes_to(const std::function<bool()>& condition, Duration limit) {
  for (const Time end = world.now() + limit; !condition() && fibers.threads() > 0 && world.now() < end;)
    pass(1s);
  return condition();
}

void DispatcherFixture::stop() {
  world.stop = true;
  pass(24h);
}

std::string DispatcherFixture::standing(const std::string& cluster) const {
  const auto* record = find_record(world.store.records, cluster);
  return record == nullptr ? "gone" : to_string(record->phase) + " at " + record->observed_commit;
}

bool DispatcherFixture::reaches(const std::string& cluster, const std::string& wanted, Duration limit) {
  if (comes_to([&] { return standing(cluster) == wanted; }, limit)) return true;
  MESSAGE(cluster, " is ", standing(cluster), " after ", log);
  return false;
}

std::size_t DispatcherFixture::times_logged(const Naming& names) const {
  return std::ranges::count_if(log, [&](const std::string& line) { return line == names; });
}

void DispatcherFixture::on_call(const std::string& call, const std::function<void()>& action) {
  world.before_call = [call, action](const std::string& made) {
    if (made.starts_with(call)) action();
  };
}

apply::Revision DispatcherFixture::read() {
  readings.push_back(world.now());
  world.call("fetch", [] {});
  apply::Revision revision{
      .source_revision = {"c" + std::to_string(commit_), "A Tester", "Change the pools", ".", "box"},
      .recorded = world.store.records,
      .desired = desired_,
      .login = login};
  for (const auto& [name, record] : revision.recorded) {
    if (!desired_) revision.refusals[name] = {"InvalidManifest", Severity::Blocker, "it is cut short"};
    const auto* spec = desired_ ? diff::find_spec(*desired_, name) : nullptr;
    if (spec == nullptr || !history_.contains(record.applied_commit)) continue;
    const auto* applied = diff::find_spec(history_.at(record.applied_commit), name);
    if (applied == nullptr || *applied != *spec) continue;
    revision.unchanged[name] = {revision.source_revision, std::make_shared<const Desired>(*desired_)};
    revision.unchanged[name].source_revision.commit = record.applied_commit;
  }
  if (!lacks_secret.empty()) {
    revision.refusals[lacks_secret] = {"MissingSecret", Severity::Blocker, "it is not there"};
    revision.desired.reset();
  }
  revision.has_moved = [this, commit = commit_] {
    ++moves_asked;
    return world.call("source", [&] { return lags || commit != commit_; });
  };
  revision.open = [this, with = login] {
    ++open_adapters;
    logins_opened.push_back(with);
    const auto close = [this](const apply::Ports* ports) {
      --open_adapters;
      delete ports;
    };
    return std::shared_ptr<const apply::Ports>(
        new apply::Ports{world.cloud, world.cloud, fibers.clock(), world.status_store, *this}, close);
  };
  return revision;
}

void DispatcherFixture::announce(const std::string& commit, apply::CommitState state) {
  constexpr std::array names{"Failed", "Refused", "CheckedOnly", "Stopped", "Unfinished", "Converged"};
  world.call("announce",
             [&] { announced.push_back(commit + " " + names.at(static_cast<std::size_t>(state))); });
}

void DispatcherFixture::note(const std::string& cluster, const std::string& text) {
  log.push_back(cluster + ": " + text);
}

void DispatcherFixture::warn(const std::string& cluster, const std::string& text) {
  log.push_back("warning: " + cluster + ": " + text);
}

}  // namespace repool::test
