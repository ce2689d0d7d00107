#include "tests/integration/fleet/members.hpp"

#include <fmt/format.h>

#include <latch>
#include <thread>

#include "apply/dispatch/dispatcher.hpp"
#include "diff/scope.hpp"
#include "model/text.hpp"
#include "report/status_report.hpp"
#include "runtime/thread_executor.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"

namespace repool::test {
namespace {

class NotingLease : public apply::Lease {
 public:
  NotingLease(std::unique_ptr<apply::Lease> real, Lines& written)
      : real_(std::move(real)), written_(written) {}

  void check() override { real_->check(); }
  void confirm() override { real_->confirm(); }
  void write(const ClusterRecord& record, const std::string& message) override {
    real_->write(record, message);
    written_.push_back(message);
  }
  void erase(const std::string& message) override {
    real_->erase(message);
    written_.push_back(message);
  }

 private:
  std::unique_ptr<apply::Lease> real_;
  Lines& written_;
};

class RecordingStatusStore : public apply::StatusStore {
 public:
  RecordingStatusStore(apply::StatusStore& real, Lines& written) : real_(real), written_(written) {}

  Recorded read() override { return real_.read(); }
  std::variant<std::unique_ptr<apply::Lease>, apply::LeaseHolder> acquire(
      const std::string& cluster) override {
    auto attempt = real_.acquire(cluster);
    auto* lease = std::get_if<std::unique_ptr<apply::Lease>>(&attempt);
    if (lease != nullptr) *lease = std::make_unique<NotingLease>(std::move(*lease), written_);
    return attempt;
  }

 private:
  apply::StatusStore& real_;
  Lines& written_;
};

class MemberRevisions : public apply::Revisions {
 public:
  MemberRevisions(FleetMember& member, apply::StatusStore& shared, std::string commit,
                  const std::vector<Pool>& pools)
      : member_(member),
        status_store_(shared, member.written),
        commit_(std::move(commit)),
        desired_(prod(pools)) {
    desired_.clusters[0].name = member.name;
  }

  apply::Revision read() override {
    apply::Revision revision{
        .source_revision = {commit_, "A Tester <tester@example.com>", "Change", ".", "box"},
        .recorded = status_store_.read(),
        .desired = desired_,
        .has_moved = [] { return false; }};
    diff::narrow_to(member_.name, *revision.desired, revision.recorded);
    revision.open = [this, &world = member_.world] {
      return std::make_shared<const apply::Ports>(
          apply::Ports{world.cloud, world.cloud, world, status_store_, world});
    };
    return revision;
  }
  void announce(const std::string& /*commit*/, apply::CommitState /*state*/) override {
    throw Error("only a watch tells the forge");
  }

 private:
  FleetMember& member_;
  RecordingStatusStore status_store_;
  std::string commit_;
  Desired desired_;
};

// As `reconcile --cluster NAME`: the dispatcher has real threads and real time, and the cluster its own
// clock.
apply::Outcome run_member(apply::Revisions& revisions, World& world, const std::stop_token& stop) {
  SystemClock clock(stop);
  ThreadExecutor executor(stop);
  apply::MetricsState metrics_state;
  return apply::dispatch({revisions, executor, clock, world, metrics_state}, {.interval = 1h});
}

}  // namespace

GitFleet::GitFleet(int size) {
  git({"init", "--template=", "--bare", "remote.git"});
  for (int number = 1; number <= size; ++number) members.emplace_back().name = fmt::format("c{:02}", number);
}

void GitFleet::reconcile(const std::string& commit, const std::vector<Pool>& pools, int per_process) {
  std::latch start(std::ssize(members));
  std::shared_ptr<apply::StatusStore> status_store;
  std::vector<std::jthread> runs;
  for (auto& member : members) {
    if (std::ssize(runs) % per_process == 0) {
      git::Repository repository(remote_options());
      status_store = git::open_status_store(
          repository, {.sandbox_id = "box", .holder = member.name, .readme = report::status_readme});
    }
    runs.emplace_back([&, status_store] {
      start.arrive_and_wait();
      try {
        MemberRevisions revisions(member, *status_store, commit, pools);
        member.outcome = run_member(revisions, member.world, stop.get_token());
      } catch (const std::exception& error) {
        member.error = error.what();
      }
    });
  }
}

git::RemoteOptions GitFleet::remote_options() const {
  return {.url = folder_.path() / "remote.git",
          .cache_dir = folder_.path() / ("cache-" + random_hex(4)),
          .stop = stop.get_token()};
}

std::string GitFleet::git(Lines arguments) const {
  arguments.insert(arguments.begin(), {"git", "--git-dir=remote.git"});
  const auto result = run_process(
      {arguments, {{"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"}}, folder_.path()}, 2min);
  if (result.exit_code != 0) throw Error(join(arguments, " ") + ": " + result.errors);
  return result.output;
}

}  // namespace repool::test
