#include "tests/support/fakes/world.hpp"

#include <algorithm>

#include "diff/diff.hpp"

namespace repool::test {

void World::begin_with(const Desired& first) {
  push(first);
  for (const auto& [name, record] : run().records) REQUIRE(record.phase == Phase::Converged);
  effects.clear();
  log.clear();
  store.commits.clear();
  store.leases_taken = 0;
}

World::~World() { CHECK(violations == Lines{}); }

void World::use_real_servers() {
  sandbox_.clear();
  cloud.silent_for = 3s;
}

void World::push(const Desired& desired) {
  desired_ = desired;
  ++commit_;
}

apply::ClusterAccess World::access() {
  return {[this](const std::string&) {
            return apply::Ports{cloud, cloud, runner_clock, status_store, *this};
          },
          runner_clock};
}

RunOutcome World::run(Duration timeout) {
  const apply::ReconcileRequest request{
      desired_,
      {"commit" + std::to_string(commit_), "A Tester <tester@example.com>", "Change the pools", ".",
       sandbox_},
      runner_clock.now() + timeout,
      [this, commit = commit_] { return call("source", [&] { return commit != commit_; }); }};
  return one_run(access(), request, store.records);
}

std::string World::apply(const Desired& desired, Duration timeout) {
  push(desired);
  return rerun(timeout);
}

std::string World::rerun(Duration timeout) {
  const auto outcome = run(timeout);
  return outcome.records.contains("prod") ? to_string(outcome.records.at("prod").phase) : "gone";
}

ClusterPlan World::plan(const Desired& desired) {
  const auto seen = apply::survey(access(), desired, store.records, Target::Sandbox);
  return diff::plan(desired, store.records, seen.observed).clusters.at(0);
}

std::string World::waits() const {
  std::string text;
  for (const auto& wait : status().waits) text += wait.reason + ": " + wait.message + "\n";
  return text;
}

void World::once_after(const std::string& call, const std::function<void()>& action) {
  after_call = [this, call, action](const std::string& made) {
    if (!made.starts_with(call)) return;
    after_call = nullptr;
    action();
  };
}

void World::note(const std::string& /*cluster*/, const std::string& text) { log += text + "\n"; }

void World::warn(const std::string& /*cluster*/, const std::string& text) {
  log += "warning: " + text + "\n";
}

void World::show(const std::string& /*cluster*/, const std::vector<apply::NodeProgress>& nodes) {
  for (const auto& node : nodes) shown.insert(alias(node.node) + ": " + node.state);
}

std::ptrdiff_t when(const Timeline& timeline, const std::string& effect) {
  const auto position = std::ranges::find(timeline.effects, effect);
  INFO("looking for '", effect, "' in ", timeline.effects);
  REQUIRE(position != timeline.effects.end());
  return position - timeline.effects.begin();
}

}  // namespace repool::test
