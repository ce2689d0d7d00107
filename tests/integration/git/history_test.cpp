#include "git/status/history.hpp"

#include <fmt/format.h>

#include "apply/status/conditions.hpp"
#include "tests/integration/contract/status_store_contract.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

class Chronicle : public Origin {
 public:
  // As a run would, with the real message.
  void record(const std::string& cluster, const std::string& message, const std::string& sandbox = "",
              const Lines& actions = {}) const {
    auto stored = status_store_record(cluster);
    stored.message = message;
    stored.sandbox = sandbox;
    stored.source_path = cluster;
    stored.phase = Phase::Waiting;
    stored.acceptances = {{.risk = "LocalDataLoss", .forced = true, .commit = source}};
    stored.risks = {{.name = "NowhereToGo", .message = "no room"}, {"NodeLocked", Severity::Warning}};
    stored.waits = std::vector<Wait>(10, {"a", "Locked", "it is locked"});
    const apply::SourceRevision origin{source, "Ada <ada@example.com>", "Move: to 24.04", cluster, sandbox};
    must_acquire(*status_store({.sandbox_id = sandbox}), cluster)
        ->write(stored, apply::commit_message(stored, origin, actions));
  }

  void check_out_status() const {
    git_in_work({"fetch", bare(), "repool/status"});
    git_in_work({"reset", "--hard", "FETCH_HEAD"});
  }

  std::vector<HistoryEntry> read(const git::HistoryQuery& query = {}) const {
    git::Repository repository(options());
    return git::read_history(repository, query);
  }

  Lines told(const git::HistoryQuery& query = {}) const {
    Lines lines;
    for (const auto& entry : read(query))
      lines.push_back(fmt::format("{} {}{}", entry.cluster, entry.run ? "" : "edit: ", entry.message));
    return lines;
  }

  static constexpr const char* source = "0123456789012345678901234567890123456789";
};

}  // namespace

TEST_CASE(
    "the history gives back all that a run put in its commit, also a message that reads like a trailer") {
  const Chronicle origin;
  CHECK(origin.told().empty());
  origin.record("prod", "- Source-Author: nobody", "", {"cordoned node a", "Outcome: Failed"});
  const auto entry = origin.read().at(0);
  CHECK(entry.commit == origin.git({"rev-parse", "repool/status"}));
  CHECK(entry.time == parse_time(origin.git({"log", "--format=%cI", "repool/status"})));
  CHECK(entry.author == "repool <repool@localhost>");
  CHECK(entry.message == "- Source-Author: nobody");
  REQUIRE(entry.run);
  CHECK(entry.run->outcome == "Waiting");
  CHECK(entry.run->actions == Lines{"cordoned node a", "Outcome: Failed"});
  CHECK(entry.run->accepted_risks == Lines{"LocalDataLoss (force)"});
  REQUIRE(entry.run->held_by.size() == 11);
  CHECK(entry.run->held_by[0] == "NowhereToGo: no room");
  CHECK(entry.run->held_by[1] == "Locked: it is locked");
  CHECK(entry.run->held_by[10] == "and 1 more");
  CHECK(entry.run->source_commit == Chronicle::source);
  CHECK(entry.run->source_subject == "Move: to 24.04");
  CHECK(entry.run->source_author == "Ada <ada@example.com>");
}

TEST_CASE("the history keeps to its scope, its cluster, its path and its limit") {
  const Chronicle origin;
  origin.record("prod", "1");
  origin.record("prod", "2", "box");
  origin.record("prod-eu", "");
  origin.record("prod", "4", "other");
  origin.record("prod", "5");
  CHECK(origin.told() == Lines{"prod 5", "prod-eu ", "prod 1"});
  CHECK(origin.told({.sandbox_id = "box"}) == Lines{"prod 2"});
  CHECK(origin.told({.cluster = "prod", .limit = 2}) == Lines{"prod 5", "prod 1"});
  CHECK(origin.told({.limit = 1}) == Lines{"prod 5"});
  const auto is_european = [](const ClusterRecord& record) { return record.source_path == "prod-eu"; };
  CHECK(origin.told({.limit = 1, .includes = is_european}) == Lines{"prod-eu "});
}

TEST_CASE(
    "the history shows others' commits where they change a record, and finds runs behind their merges") {
  const Chronicle origin;
  origin.record("prod", "1");
  origin.record("test", "2");
  origin.check_out_status();
  origin.record("prod", "3");
  origin.folder.write("work/NOTES", "not a record");
  origin.git_in_work({"add", "."});
  origin.git_in_work({"commit", "--message=prod: Converged at 1234567\n\nOutcome: Converged"});
  origin.git_in_work({"pull", "--no-rebase", "--no-edit", origin.bare(), "repool/status"});
  origin.git_in_work({"rm", "clusters/test.json"});
  origin.commit({{"clusters/prod.json", "damaged"}}, "refs/heads/repool/status");
  origin.git_in_work({"commit", "--allow-empty", "--allow-empty-message", "--message="});
  origin.git_in_work({"push", origin.bare(), "HEAD:repool/status"});

  const Lines all{"prod edit: Change the pools", "test edit: Change the pools", "prod 3", "test 2", "prod 1"};
  CHECK(origin.told() == all);
  CHECK(origin.told({.includes = [](const ClusterRecord&) { return true; }}) == all);
  CHECK(origin.told({.limit = 1}) == Lines{all[0]});
  CHECK(origin.read().at(0).author == "Ada <ada@example.com>");
}

}  // namespace repool::test
