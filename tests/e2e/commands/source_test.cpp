// Whose cluster it is: branches, paths, older commits and clones.
#include <csignal>

#include "model/text.hpp"
#include "support/system.hpp"
#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/user.hpp"

namespace repool::test {
namespace {

std::string commit_all(const Project& project, const std::string& branch = "main") {
  run_git(project.work_tree(), {"add", "--all"});
  run_git(project.work_tree(), {"commit", "--allow-empty", "-m", "Change the files"});
  run_git(project.work_tree(), {"push", "--force", project.remote(), "HEAD:refs/heads/" + branch});
  return run_git(project.work_tree(), {"rev-parse", "HEAD"});
}

// Commits this manifest on a branch that forks from main, and goes back to main.
std::string push_fork(const Project& project, const std::string& branch, const std::string& manifest) {
  run_git(project.work_tree(), {"checkout", "-B", branch});
  project.write("cluster.yaml", manifest);
  auto commit = commit_all(project, branch);
  run_git(project.work_tree(), {"checkout", "main"});
  return commit;
}

ProcessResult expect_exit(int code, const Project& project, const Lines& arguments) {
  auto result = project.run(arguments);
  INFO(join(arguments, " "), "\n", result.errors, result.output);
  CHECK(result.exit_code == code);
  return result;
}

// In place of the project's remote, and with a cache of its own.
ProcessResult run_in(const std::filesystem::path& repository, Lines arguments, bool in_sandbox = true) {
  const TempDir cache;
  arguments.insert(arguments.end(), {"--repo", repository, "--cache-dir", cache.path()});
  if (in_sandbox) arguments.insert(arguments.end(), {"--sandbox", shared_sandbox().dir()});
  return repool(arguments);
}

std::string flag_in_remedy(const ProcessResult& refusal) {
  const std::string flag = "--move-from ";
  REQUIRE(refusal.errors == Containing{flag});
  return "--move-from=" + refusal.errors.substr(refusal.errors.find(flag) + flag.size(), 12);
}

// The status as it is without the fields that tell its branch and its applied commit.
void drop_source_fields(const Project& project) {
  const TempDir folder;
  run_git(folder.path(), {"clone", "--branch=repool/status", project.remote(), "."});
  for (const auto& file : split(run_git(folder.path(), {"ls-files", "*.json"}), '\n')) {
    auto record = nlohmann::json::parse(read_file(folder.path() / file));
    record.erase("sourceBranch");
    record.erase("appliedCommit");
    write_file(folder.path() / file, record.dump());
  }
  run_git(folder.path(), {"commit", "--all", "-m", "Drop fields"});
  run_git(folder.path(), {"push"});
}

}  // namespace

TEST_CASE("S35: a copied folder is refused, a wider or narrower path is not, and a cluster can be moved") {
  Project project("folders");
  project.write("prod/cluster.yaml", manifest_text("folders", {{"web", 2}}));
  commit_all(project);
  expect_exit(0, project, {"reconcile", "--path=prod"});
  expect_exit(0, project, {"reconcile"});
  const auto machines = project.machines();

  project.write("staging/cluster.yaml", manifest_text("folders", {{"small", 1}}));
  commit_all(project);
  CHECK(expect_exit(3, project, {"reconcile", "--path=staging"}).output == Containing{"WrongPath"});
  expect_exit(0, project, {"reconcile", "--path=prod"});
  const auto status = project.git({"rev-parse", "repool/status"});
  expect_exit(3, project, {"plan", "--path=staging"});
  const auto move = flag_in_remedy(expect_exit(3, project, {"reconcile", "--path=staging"}));
  CHECK(project.git({"rev-parse", "repool/status"}) == status);
  CHECK(project.machines() == machines);

  expect_exit(0, project, {"reconcile", "--path=staging", move});
  CHECK(project.machines() == Lines{project.node("control", 1), project.node("small", 1)});
  expect_exit(3, project, {"reconcile", "--path=prod"});
}

TEST_CASE("S35: another branch is refused but planned, and each environment may have its own") {
  const Project stage("stage");
  Project project("branches");
  project.push({{"web", 3}});
  project.reconcile();
  const auto machines = project.machines();
  push_fork(project, "feature", manifest_text("branches", {{"web", 1}}));
  push_fork(project, "stage", manifest_text("stage", {}));
  project.git({"tag", "stage-1", "stage"});

  for (const bool knows_branch : {false, true}) {
    if (!knows_branch) drop_source_fields(project);
    CHECK(expect_exit(3, project, {"reconcile", "--ref=feature"}).output == Containing{"WrongBranch"});
    CHECK(run_in(project.remote(), {"plan", "--ref=stage"}).output == Naming{"0 to remove"});
    project.reconcile();
    CHECK(project.status()["sourceBranch"] == "main");
  }
  const auto planned = expect_exit(0, project, {"plan", "--ref=feature"}).output;
  CHECK(split(planned, '\n').at(1) == Containing{"CapacityLoss"});
  CHECK(planned == Containing{"warning WrongBranch"});
  CHECK(expect_exit(0, project, {"plan", "--ref=feature", "--merge-into=main"}).output.find("WrongBranch") ==
        std::string::npos);
  expect_exit(0, project, {"plan", "--ref=stage-1"});
  expect_exit(0, project, {"reconcile", "--ref=stage"});
  project.reconcile();
  CHECK(stage.machines().size() == 1);
  CHECK(project.machines() == machines);
}

TEST_CASE("S35: an older commit is refused however it arrives, and a revert or a newer tag is applied") {
  Project project("older");
  const auto small = project.push({{"web", 1}});
  const auto large = project.push({{"web", 3}});
  project.reconcile();
  const auto machines = project.machines();
  project.git({"tag", "v1", small});
  const auto status = project.git({"rev-parse", "repool/status"});
  for (const auto& ref : {small, std::string("v1")}) {
    CHECK(expect_exit(3, project, {"reconcile", "--ref", ref}).errors == Containing{"git revert"});
    expect_exit(3, project, {"plan", "--ref", ref});
  }
  CHECK(project.git({"rev-parse", "repool/status"}) == status);

  const TempDir checkout;
  run_git(checkout.path(), {"clone", "--depth=1", "--branch=v1", "file://" + project.remote().string(), "."});
  CHECK(run_in(checkout.path(), {"reconcile"}).exit_code == 3);
  run_git(checkout.path(), {"fetch", "--depth=1", "origin", "repool/status:repool/status"});
  CHECK(run_in(checkout.path(), {"reconcile"}).exit_code == 3);

  const auto watch =
      project.reconcile_until(Naming{"Converged", large.substr(0, 7)}, {"--watch", "--interval=1s"});
  project.git({"update-ref", "refs/heads/main", small});
  CHECK(eventually([&] { return project.status()["phase"] == "Refused"; }));
  watch->signal(SIGTERM);
  CHECK(watch->wait(1min) == 0);
  CHECK(project.status()["appliedCommit"] == large);
  // No ref holds the applied commit now, this cache has never seen it, and only the status's history names
  // it.
  drop_source_fields(project);
  CHECK(run_in(project.remote(), {"reconcile"}).exit_code == 3);
  CHECK(project.machines() == machines);

  run_git(project.work_tree(), {"revert", "--no-edit", "HEAD"});
  project.git({"tag", "v2", commit_all(project)});
  expect_exit(0, project, {"reconcile", "--ref=v2"});
  CHECK(project.machines().size() == 2);

  run_git(project.work_tree(), {"reset", "--hard", small});
  commit_all(project);
  expect_exit(0, project, {"reconcile", flag_in_remedy(expect_exit(3, project, {"reconcile"}))});
  project.reconcile();
}

TEST_CASE("S36: a forbidden or invalid edit to one cluster stops no repair of another") {
  const Project dev("s36-dev");
  Project project("s36-prod");
  const auto dev_text = [](const std::string& image) {
    return replace_all(manifest_text("s36-dev", {}, "", {{"control", 1, image}}), "{name: infra}",
                       "{name: dev}");
  };
  project.write("dev.yaml", dev_text("ubuntu-22.04"));
  const auto applied = project.push({{"web", 2}});
  project.reconcile();
  const auto node = node_path(project.node("web", 2));
  for (const auto& edit : {dev_text("debian-12"), dev_text("[a, b]"), dev_text("debian-12") + "\t["}) {
    CAPTURE(edit);
    project.write("dev.yaml", edit);
    commit_all(project);
    project.api().remove(node);
    expect_exit(3, project, {"reconcile"});
    CHECK(project.api().get("/api/v1/nodes")["items"].size() == 3);
  }
  const auto records = checked_json(project.run({"status", "-o", "json"}).output, "status").at("clusters");
  CHECK(records.at(0)["phase"] == "Refused");
  CHECK(records.at(1)["phase"] == "Converged");
  CHECK(records.at(1)["appliedCommit"] == applied);

  project.push({{"web", 1}});
  expect_exit(3, project, {"reconcile"});
  CHECK(project.machines().size() == 3);
}

TEST_CASE("S36: a cluster whose module a refused commit changes is left alone") {
  const Project dev("module-dev");
  Project project("module-prod");
  const auto dev_text = [](const std::string& image) {
    const auto text = manifest_text("module-dev", {}, "", {{"control", 1, image}});
    return replace_all(text.substr(text.find("---")), "{name: infra}", "{name: dev}");
  };
  const auto policy =
      "providers: {cloud: {module: ./modules/gcp, backend: {type: gcs, config: {bucket: state}}}}";
  auto prod = replace_all(manifest_text("module-prod", {{"web", 1}}, policy), "hetzner", "gcp");
  project.write("dev.yaml", dev_text("ubuntu-22.04"));
  project.write("modules/gcp/main.tf", "# one\n");
  project.push_text(replace_all(prod, "region: fsn1", "region: europe-west1, zone: europe-west1-b"));
  project.reconcile();
  const auto node = node_path(project.node("web", 1));
  const auto nodes_after_run = [&] {
    commit_all(project);
    project.api().remove(node);
    expect_exit(3, project, {"reconcile"});
    return project.api().get("/api/v1/nodes")["items"].size();
  };
  project.write("dev.yaml", dev_text("debian-12"));
  CHECK(nodes_after_run() == 2);
  project.write("modules/gcp/main.tf", "# two\n");
  CHECK(nodes_after_run() == 1);
}

TEST_CASE(
    "S28, S35: a clone is refused for real machines, and warned of in the sandbox until it has the status") {
  Project project("clones");
  project.push({});
  const TempDir clone;
  run_git(clone.path(), {"clone", project.remote(), "."});
  const auto refused = run_in(clone.path(), {"reconcile"}, false);
  CHECK(refused.exit_code == 3);
  CHECK(refused.errors == Containing{"--repo " + std::filesystem::canonical(project.remote()).string()});
  CHECK(run_git(clone.path(), {"for-each-ref", "refs/heads/repool", "refs/repool"}).empty());

  const auto warns = [&](const std::filesystem::path& repository) {
    const auto result = run_in(repository, {"reconcile"});
    CHECK(result.exit_code == 0);
    return has_line(result.errors, Naming{"--repo", "clone"});
  };
  CHECK(warns(clone.path()));
  run_git(clone.path(), {"push", "origin", "repool/status"});
  CHECK_FALSE(warns(clone.path()));
  const TempDir mirror;
  run_git(mirror.path(), {"clone", "--mirror", project.remote(), "."});
  CHECK(warns(mirror.path()));
  CHECK_FALSE(warns(project.remote()));
}

TEST_CASE("S1, S32: an emptied policy is refused, a deleted one is named, and others' files do not matter") {
  Project project("policies");
  const auto whole = manifest_text("policies", {{"web", 1}});
  const auto manifest = whole.substr(whole.find("---"));
  project.write("chart/templates/web.yaml", "{{- if .Values.web }}\nkind: [\n{{- end }}\n");
  project.write("dump.json", '"' + std::string(std::size_t{17} << 20U, 'x') + '"');
  std::filesystem::create_symlink("nowhere", project.work_tree() / "values.yaml");
  project.push_text(manifest);
  CHECK(project.reconcile().find("warning") == std::string::npos);
  std::filesystem::remove(project.work_tree() / "dump.json");
  project.write("common/rules.yaml", policy_text("suspend: true"));
  commit_all(project);
  project.reconcile();

  const auto rules = project.work_tree() / "common/rules.yaml";
  project.write("common/rules.yaml", "");
  commit_all(project, "emptied");
  expect_exit(3, project, {"plan", "--ref=emptied", "--merge-into=main"});
  commit_all(project);
  CHECK(expect_exit(3, project, {"reconcile"}).errors == Containing{"rules.yaml"});
  for (const auto& link : {rules, rules.parent_path()}) {
    std::filesystem::remove_all(link);
    std::filesystem::create_symlink("nowhere", link);
    commit_all(project);
    expect_exit(3, project, {"reconcile"});
  }
  CHECK(project.status()["suspended"] == true);

  std::filesystem::remove(rules.parent_path());
  commit_all(project);
  for (const char* format : {"text", "markdown", "json"})
    CHECK(expect_exit(0, project, {"plan", "--offline", "-o", format}).output ==
          Naming{"GuardLifted", "suspend"});
  CHECK(has_line(project.reconcile(), Naming{"suspend", "off"}));
}

TEST_CASE(
    "S34: with the status lost the network is still known, and a lease dated a year ahead blocks no run for "
    "long") {
  Project project("lost");
  project.push({});
  project.reconcile();
  const std::string lease =
      "refs/repool/sandboxes/" + project.status()["sandboxId"].get<std::string>() + "/leases/lost";
  project.git({"branch", "-D", "repool/status"});
  project.push_text(replace_all(manifest_text("lost", {}), "192.0.2.0/24", "198.51.100.0/24"));
  CHECK(expect_exit(3, project, {"reconcile"}).output == Containing{"NetworkChange"});

  project.push({});
  const auto claim = "Lease\n\nHolder: planted\nExpires: " + format_time(system_now() + 24h * 365);
  project.git({"update-ref", lease, project.git({"commit-tree", "-m", claim, "main^{tree}"})});
  CHECK(expect_exit(1, project, {"reconcile", "--timeout=1s"}).errors == Containing{":" + lease});
  expect_exit(0, project, {"reconcile", "--lease-ttl=4s"});
  CHECK(project.status()["phase"] == "Converged");
}

TEST_CASE(
    "a plan of files names what the base had: a guard, a pool's capacity, and a file that is empty now") {
  const TempDir folder;
  const auto manifest = [](int count) {
    const auto whole = manifest_text("files", {{"web", count}});
    return whole.substr(whole.find("---"));
  };
  folder.write("base/m.yaml", manifest(6));
  folder.write("base/p.yaml", policy_text("suspend: true"));
  folder.write("next/m.yaml", manifest(2));
  const auto plan = [&](const char* format) {
    return repool({"plan", folder.path() / "next", "--base", folder.path() / "base/", "-o", format});
  };
  const auto risks = checked_json(plan("json").output, "plan").at("clusters").at(0).at("risks");
  CHECK(risks.at(0)["name"] == "CapacityLoss");
  CHECK(risks.at(2)["name"] == "GuardLifted");
  const auto markdown = plan("markdown").output;
  CHECK(markdown.find("CapacityLoss") < markdown.find("GuardLifted"));
  CHECK(markdown.find("GuardLifted") < markdown.find("| Cluster"));
  folder.write("next/p.yaml", "");
  CHECK(plan("text").exit_code == 3);
}

}  // namespace repool::test
