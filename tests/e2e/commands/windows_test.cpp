#include <fmt/format.h>

#include "model/time.hpp"
#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/user.hpp"

namespace repool::test {
namespace {

// Daily and two hours long. Kathmandu is 5:45 ahead of UTC all year.
std::string window_from(Time opens) {
  return fmt::format("windows: [{{start: '{}', duration: 2h, timeZone: Asia/Kathmandu}}]",
                     format_time(opens + 5h + 45min).substr(11, 5));
}

std::string kubectl_says(ClusterApi& api, const Lines& arguments) {
  const TempDir cache;
  Command command{{"kubectl", "--kubeconfig", api.kubeconfig_file(), "--cache-dir", cache.path()}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  const auto result = run_process(command, 2min);
  CHECK_MESSAGE(result.exit_code == 0, result.errors);
  return result.output;
}

}  // namespace

TEST_CASE("S27, S31, S32: a rollout waits for its window and for suspend, and tells of itself in Events") {
  Project project("windowed");
  const Time now = std::chrono::floor<std::chrono::minutes>(system_now());
  const auto closed = window_from(now + 5h);
  const auto open = window_from(now - 30min);
  project.push({{"web", 3}}, closed);
  project.reconcile();
  auto& api = project.api();
  const auto locked = project.node("web", 2);
  const auto outgoing = project.node("web", 3);
  project.set_label(locked, keys::lock, "");

  project.push({{"web", 1}}, closed);
  const auto plan = checked_json(project.run({"plan", "-o", "json"}).output, "plan")["clusters"][0];
  CHECK(plan["nextWindowTime"] == format_time(now + 5h));
  CHECK_FALSE(
      checked_json(project.run({"plan", "--offline", "-o", "json"}).output, "plan")["clusters"][0].contains(
          "windowOpen"));
  CHECK(project.events(outgoing) == Lines{"Joined"});
  const Lines waiting_run{"reconcile", "--timeout", "4h", "--detailed-exitcode"};
  CHECK(project.run(waiting_run).exit_code == 2);
  CHECK(project.status()["nextWindowTime"] == format_time(now + 5h));
  CHECK(has_line(project.run({"status"}).output, Naming{"window", format_time(now + 5h)}));
  const auto refs = project.git({"for-each-ref"});
  CHECK(project.run(waiting_run).exit_code == 2);
  CHECK(project.git({"for-each-ref"}) == refs);
  CHECK(project.events(locked) == Lines{"Joined", "Updated", "WaitingForUnlock"});
  CHECK(kubectl_says(api, {"describe", "node", locked}) ==
        Containing{"has upgrade-lock label, skipping drain"});

  project.set_label(locked, keys::lock, nullptr);
  project.push({{"web", 1}}, "suspend: true, " + open);
  CHECK(project.run(waiting_run).exit_code == 2);
  CHECK(project.status()["suspended"] == true);
  CHECK_FALSE(project.is_cordoned(outgoing));

  project.push({{"web", 1}}, open);
  project.reconcile();
  CHECK(project.machines().size() == 2);
  CHECK(project.events(outgoing) ==
        Lines{"Joined", "Updated", "Cordoned", "DrainStarted", "Drained", "MachineRemoved", "Removed"});
  CHECK(has_line(kubectl_says(api, {"events", "--for", "node/" + outgoing}),
                 Naming{"MachineRemoved", "machine " + outgoing}));

  const auto node = project.node("web", 1);
  const TempDir folder;
  const auto drain = [&](const std::string& policy, const Lines& flags = {}) {
    Lines arguments{"drain",        node,
                    "--kubeconfig", api.kubeconfig_file(),
                    "--policy",     folder.write("policy.yaml", policy_text(policy))};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return repool(arguments);
  };
  const auto barred = drain(closed, {"-o", "json"});
  CHECK(wait_with(nlohmann::json::parse(barred.output).at("waitingFor"), "OutsideWindow").at("node") == node);
  CHECK(barred.errors == Naming{"window", format_time(now + 5h)});
  CHECK(drain("suspend: true").exit_code == 1);
  CHECK_FALSE(project.is_cordoned(node));
  CHECK(drain("suspend: true, " + closed, {"--ignore-schedule"}).exit_code == 0);
  CHECK(project.events(node) == Lines{"Joined", "Cordoned", "DrainStarted", "Drained"});
  CHECK(drain(open).exit_code == 0);
}

}  // namespace repool::test
