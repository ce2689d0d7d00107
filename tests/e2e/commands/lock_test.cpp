#include "model/lock_note.hpp"
#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/user.hpp"

namespace repool::test {
namespace {

constexpr const char* awkward_reason = R"(<b>primary</b> | `$(id)` "é")";

class LockFixture {
 public:
  LockFixture() {
    project_.push({{"old"}});
    project_.reconcile();
    node_ = project_.node("old", 1);
  }

  void refuse_an_unknown_node() {
    const auto result = run({"lock", node_, "nope", "--reason", "why"});
    CHECK(result.exit_code == 1);
    CHECK(result.errors == Naming{"no node", "nope"});
    CHECK_FALSE(metadata()["labels"].contains(keys::lock));
  }

  void lock_once() {
    const Lines lock{"lock", "node/" + node_, "--reason", awkward_reason};
    CHECK(run(lock).output == node_ + ": locked\n");
    const auto locked = metadata();
    CHECK(locked["labels"].contains(keys::lock));
    CHECK(locked["annotations"][keys::lock_reason] == awkward_reason);
    auto as_json = lock;
    as_json.insert(as_json.end(), {"-o", "json"});
    const auto again = nlohmann::json::parse(run(as_json).output).at("nodes").at(0);
    CHECK(again.at("changed") == false);
    CHECK(run(lock).output == Naming{node_, "already", again.at("lock").at("by").get<std::string>()});
    CHECK(metadata()["annotations"] == locked["annotations"]);
  }

  void hold_a_rollout_until_unlocked() {
    commit_ = project_.push({{"new", 1, "ubuntu-24.04"}});
    const auto rollout = project_.reconcile_until(Naming{"waiting for operator to remove label"});
    CHECK(has_line(rollout->errors(), Naming{node_, awkward_reason}));
    CHECK(eventually([&] { return recorded_wait() == Containing{awkward_reason}; }));
    const auto markdown = project_.run({"status", "-o", "markdown"}).output;
    CHECK(markdown == Containing{"- waiting: `` "});
    CHECK(markdown == Containing{R"(<b>primary</b> ¦ `$(id)` "é") ``)"});

    project_.set_label(node_, keys::lock, "true");
    CHECK(eventually([&] { return recorded_wait().ends_with("skipping drain"); }));
    project_.api().patch(node_path(node_), {{"spec", {{"unschedulable", true}}}});
    CHECK(run({"lock", node_, "--reason", "a backup"}).output == Naming{"cordoned"});

    const auto unlocked =
        nlohmann::json::parse(run({"unlock", node_, "-o", "json"}).output).at("nodes").at(0);
    CHECK(unlocked.at("changed") == true);
    CHECK(unlocked.at("locked") == false);
    CHECK(unlocked.at("formerLock").at("reason") == "a backup");
    CHECK(rollout->wait(3min) == 0);
    CHECK(run({"unlock", project_.node("new", 1)}).output.ends_with(": not locked\n"));
  }

  void tell_of_it_in_the_history() const {
    const auto all = checked_json(project_.run({"history", "--limit", "0", "-o", "json"}).output, "history");
    CHECK(std::to_string(all["entries"].size()) == project_.git({"rev-list", "--count", "repool/status"}));
    CHECK(all["more"] == false);
    CHECK(all["entries"][0]["outcome"] == "Converged");
    CHECK(all["entries"][0]["source"]["commit"] == commit_);
    CHECK(checked_json(project_.run({"history", "-n", "1", "-o", "json"}).output, "history") ==
          nlohmann::json{{"formatVersion", 1}, {"entries", {all["entries"][0]}}, {"more", true}});

    const auto text = project_.run({"history", "--cluster", "locks"}).output;
    CHECK(text == Containing{"  locks  Waiting: waiting for operator to remove label"});
    CHECK(has_line(text, Naming{"deleted machine", node_}));
    CHECK(project_.run({"history", "--path", "elsewhere"}).output == "No cluster has a history yet.\n");
    CHECK(project_.run({"history", "--cluster", "nope"}).errors == Naming{"nope", "no history"});
  }

 private:
  ProcessResult run(Lines arguments) {
    arguments.insert(arguments.end(), {"--kubeconfig", project_.api().kubeconfig_file()});
    return repool(arguments);
  }
  nlohmann::json metadata() { return project_.api().get(node_path(node_))["metadata"]; }
  std::string recorded_wait() const {
    return project_.status().value("/waitingFor/0/message"_json_pointer, "");
  }

  Project project_{"locks"};
  std::string node_;
  std::string commit_;
};

}  // namespace

TEST_CASE(
    "S6, S30: repool lock holds a rollout with its reason, unlock releases it, and history tells of both") {
  LockFixture fixture;
  fixture.refuse_an_unknown_node();
  fixture.lock_once();
  fixture.hold_a_rollout_until_unlocked();
  fixture.tell_of_it_in_the_history();
}

TEST_CASE(
    "a reason that is missing, too long or not one line of text is refused before any cluster is asked") {
  const TempDir folder;
  const auto refusal = [&](const std::string& reason) {
    const auto result = repool({"lock", "a", "--reason", reason, "--kubeconfig", folder.path() / "none"});
    CHECK(result.exit_code == 1);
    return result.errors;
  };
  CHECK(refusal(" ") == Naming{"--reason TEXT"});
  CHECK(refusal(std::string(501, 'x')) == Naming{"--reason", "501", "500"});
  for (const char* reason : {"one\ntwo", "\x1b[2J", "\xff"})
    CHECK(refusal(reason) == Naming{"--reason", "UTF-8"});
}

}  // namespace repool::test
