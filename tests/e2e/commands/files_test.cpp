// The commands that need no cluster.
#include <algorithm>

#include "model/source_file.hpp"
#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/user.hpp"

namespace repool::test {
namespace {

const std::string image_change = REPOOL_SOURCE_DIR "/examples/manifests/image-change/";

}  // namespace

TEST_CASE("the plan in the README is what the program prints") {
  const auto result = repool({"plan", image_change + "after.yaml", "--base", image_change + "before.yaml"});
  CHECK(result.exit_code == 0);
  CHECK(result.output.starts_with("Plan: 3 to create, 0 to update, 3 to remove.\n"));
  CHECK(read_file(REPOOL_SOURCE_DIR "/README.md") == Containing{result.output});
}

TEST_CASE("a plan exits with 2 only under --detailed-exitcode, as a flag or as a variable") {
  const auto after = image_change + "after.yaml";
  CHECK(repool({"plan", after, "--detailed-exitcode"}).exit_code == 2);
  CHECK(repool({"plan", after, "--base", after, "--detailed-exitcode"}).exit_code == 0);
  auto command = repool_command({"plan", after});
  command.environment = {{"REPOOL_DETAILED_EXITCODE", "true"}, {"REPOOL_OUTPUT", "json"}};
  const auto result = run_process(command, 1min);
  CHECK(result.exit_code == 2);
  CHECK(nlohmann::json::parse(result.output)["clusters"][0]["steps"].size() == 4);
}

TEST_CASE("an invalid manifest and a forbidden change exit with 3") {
  const TempDir folder;
  const auto base = folder.write("base.yaml", manifest_text("prod", {{"web"}}));
  const auto negative = folder.write("a file.yaml", manifest_text("prod", {{"web", -1}}));
  const auto invalid = repool({"validate", base, negative, "-o", "json"});
  CHECK(invalid.exit_code == 3);
  CHECK(invalid.errors == Containing{"a file.yaml:15:"});
  CHECK(nlohmann::json::parse(invalid.output)["diagnostics"][0]["line"] == 15);
  CHECK(repool({"plan", base, "--base", negative}).exit_code == 3);

  const auto refused = repool(
      {"plan", folder.write("edit.yaml", manifest_text("prod", {{"web", 1, "debian-12"}})), "--base", base});
  CHECK(refused.exit_code == 3);
  CHECK(refused.output == Naming{"ImmutableField", "image", "ubuntu-22.04 -> debian-12"});
}

TEST_CASE("validate takes each path on its own, except that a policy goes with its manifest") {
  CHECK(repool({"validate", image_change + "before.yaml", image_change + "after.yaml"}).exit_code == 0);
  const TempDir folder;
  const auto both = manifest_text("prod", {{"web"}});
  const auto policy = folder.write("policy.yaml", both.substr(0, both.find("---")));
  const auto manifest = folder.write("manifest.yaml", both.substr(both.find("---")));
  CHECK(repool({"validate", policy, manifest}).exit_code == 0);
  CHECK(repool({"validate", policy}).exit_code == 3);
  CHECK(repool({"validate", manifest, folder.write("empty.yaml", "")}).exit_code == 3);
}

TEST_CASE("wrong usage exits with 1 and names the cause") {
  const std::map<Lines, Naming> mistakes{
      {{}, {"command", "needed"}},
      {{"reconcil"}, {"reconcil"}},
      {{"plan"}, {"PATH", "--repo"}},
      {{"plan", "/no/such.yaml"}, {"/no/such.yaml"}},
      {{"plan", "x", "-o", "yaml"}, {"'yaml'", "text|json|markdown"}},
      {{"preflight", "--repo", "/no/such.git", "--to", "1"}, {"--to", "'1'", "version"}},
      {{"preflight", "--repo", "/no/such.git", "--to", "1.34.x"}, {"--to", "'1.34.x'", "version"}},
      {{"preflight", "--repo", "/no/such.git", "--drain", "a"}, {"--repo", "--drain"}},
      {{"preflight", "--cluster", "prod"}, {"--repo", "needed"}},
      {{"preflight", "--kubeconfig", "/no/such.yaml"}, {"/no/such.yaml"}},
      {{"drain", "a", "--kubeconfig", "/no/such.yaml", "--policy", ""}, {"--policy", "''", "file"}},
      {{"drain", "a", "--kubeconfig", "/no/such.yaml", "--policy", "/no/policy.yaml"}, {"/no/policy.yaml"}},
      {{"drain", "--kubeconfig", "/no/such.yaml"}, {"NODE", "--policy"}},
      {{"reconcile"}, {"--repo", "needed"}},
      {{"reconcile", "--timeout", "30"}, {"--timeout", "'30'", "duration"}}};
  for (const auto& mistake : mistakes) {
    const auto result = repool(mistake.first);
    CHECK(result.exit_code == 1);
    CHECK(result.errors == mistake.second);
    CHECK(result.output.empty());
  }
}

TEST_CASE("a flag wins over its variable, and a bad variable is named") {
  auto command = repool_command({"plan", "--repo", "/no/flag.git", "-o", "text"});
  command.environment = {
      {"REPOOL_REPO", "/no/variable.git"}, {"REPOOL_OUTPUT", "yaml"}, {"REPOOL_LEASE_TTL", "x"}};
  CHECK(run_process(command, 1min).errors == Containing{"/no/flag.git"});
  command.arguments.resize(2);
  CHECK(run_process(command, 1min).errors == Naming{"REPOOL_OUTPUT", "'yaml'", "text|json|markdown"});
}

TEST_CASE(
    "a preflight's flags choose between a repository and a kubeconfig, and variables only without them") {
  const auto complaint = [](const Lines& flags, const StringMap& variables) {
    auto command = repool_command({"preflight"});
    command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
    command.environment["KUBECONFIG"] = "/no/default";
    for (const auto& [name, value] : variables) command.environment[name] = value;
    return run_process(command, 1min).errors;
  };
  const StringMap repo{{"REPOOL_REPO", "/no/variable.git"}};
  const StringMap both{{"REPOOL_REPO", "/no/variable.git"}, {"REPOOL_KUBECONFIG", "/no/variable"}};
  CHECK(complaint({}, {}) == Naming{"KUBECONFIG", "no file"});
  CHECK(complaint({}, repo) == Containing{"/no/variable.git"});
  CHECK(complaint({"--drain", "a", "b"}, repo) == Naming{"KUBECONFIG", "no file"});
  CHECK(complaint({"--kubeconfig", "/no/flag"}, both) == Containing{"/no/flag"});
  CHECK(complaint({"--repo", "/no/flag.git"}, both) == Containing{"/no/flag.git"});
  CHECK(complaint({}, both) == Naming{"REPOOL_REPO", "REPOOL_KUBECONFIG"});
}

TEST_CASE(
    "an invalid policy is exit 3, and one in the mode Preflight drains nothing, before any cluster is "
    "asked") {
  const TempDir folder;
  const auto with_policy = [&](Lines arguments, const std::string& spec) {
    arguments.insert(arguments.end(), {"--kubeconfig", "/no/such.yaml", "-o", "json", "--policy",
                                       folder.write("policy.yaml", policy_text(spec))});
    return repool(arguments);
  };
  for (const auto& command : std::vector<Lines>{{"preflight"}, {"drain", "a"}}) {
    const auto result = with_policy(command, "mode: Preflight, force: true");
    CHECK(result.exit_code == 3);
    CHECK(result.errors == Containing{"policy.yaml:4:"});
    CHECK(nlohmann::json::parse(result.output)["valid"] == false);
  }
  const auto result = with_policy({"drain", "node/a"}, "mode: Preflight");
  CHECK(result.exit_code == 1);
  CHECK(result.errors == Naming{"mode", "Preflight"});
  CHECK(wait_with(nlohmann::json::parse(result.output).at("waitingFor"), "PreflightOnly").at("node") == "a");
  CHECK(nlohmann::json::parse(result.output)["drained"].empty());
}

TEST_CASE("each example pair gives the plan that it describes, in the published schema") {
  const std::map<std::string, Lines> expected{
      {"image-change", {"create-node web-2404", "remove-node web-2204"}},
      {"server-type-change", {"create-node web-large", "remove-node web-small"}},
      {"version-bump", {"upgrade-node control", "create-node web", "remove-node web"}},
      {"hybrid", {"create-node rack", "remove-node rack"}}};
  for (const auto& example : expected) {
    const auto folder = REPOOL_SOURCE_DIR "/examples/manifests/" + example.first;
    const auto result =
        repool({"plan", folder + "/after.yaml", "--base", folder + "/before.yaml", "-o", "json"});
    CHECK(result.exit_code == 0);
    const auto plan = checked_json(result.output, "plan");
    Lines phases;
    for (const auto& step : plan["clusters"][0]["steps"]) {
      phases.push_back(step["action"].get<std::string>() + " " + step["pool"].get<std::string>());
    }
    phases.erase(std::unique(phases.begin(), phases.end()), phases.end());
    CHECK(phases == example.second);
  }
}

TEST_CASE("the published schemas refuse a wrong value, and the tests a field that they do not describe") {
  const auto plan = [](const std::string& cluster) {
    return R"({"formatVersion": 1, "clusters": [)" + cluster + "]}";
  };
  const std::string fields = R"("name": "a", "steps": [], "risks": [], "waitingFor": [], "peakMachines": )";
  CHECK(schema_violations(plan("{" + fields + "1}"), "plan") == Lines{});
  CHECK(schema_violations(plan("{" + fields + "-1}"), "plan") != Lines{});
  CHECK(schema_violations(plan("{" + fields + R"(1, "extra": 1})"), "plan") != Lines{});
}

TEST_CASE("input past a limit is refused with exit 3") {
  const TempDir folder;
  const auto result = repool({"plan", folder.write("big.yaml", std::string(largest_source_file + 1, '#'))});
  CHECK(result.exit_code == 3);
  CHECK(result.errors == Containing{"16 MiB"});
}

}  // namespace repool::test
