// The program against the Hetzner stand-in, whose servers never answer. tests/lab has those that do.
#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"
#include "support/system.hpp"
#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/user.hpp"
#include "tests/support/hcloud/stand_in.hpp"
#include "tests/support/opentofu_fixture/bench.hpp"

namespace repool::test {
namespace {

class CloudProject : public Project {
 public:
  CloudProject() : Project("shop") {
    folder.write("secrets/token/credentials", HcloudStandIn::token() + "\r\n");
    // Nothing is dialled. The argument lists of what repool starts are kept.
    folder.write("ssh_config", "ProxyCommand sh -c 'cat /proc/[0-9]*/cmdline >>" + file("arguments") + "'\n");
    run_process({{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file("key")}}, 1min);
  }

  std::string file(const std::string& name) const { return folder.path() / name; }

  ProcessResult real(const Lines& arguments) {
    auto command = repool_command(arguments);
    command.environment.insert({{"HCLOUD_ENDPOINT", endpoint},
                                {"PATH", path},
                                {"REPOOL_REPO", remote()},
                                {"REPOOL_CACHE_DIR", file("cache")},
                                {"REPOOL_SECRETS", file("secrets")},
                                {"REPOOL_SSH_CONFIG", file("ssh_config")}});
    auto result = run_process(command, 5min);
    said += result.output + result.errors;
    return result;
  }

  ProcessResult reconcile_once() {
    return real({"reconcile", "-v", "--timeout", "1s", "--ssh-key", file("key"), "--detailed-exitcode"});
  }

  // A run ends after a second, so a slow machine needs more of them.
  bool runs_until(const std::function<bool()>& condition) {
    return eventually([&] {
      const auto result = reconcile_once();
      REQUIRE_MESSAGE((result.exit_code == 0 || result.exit_code == 2), result.errors);
      return condition();
    });
  }

  bool has_only_read() { return cloud.requests().size() == cloud.requests("GET").size(); }

  TempDir folder;
  HcloudStandIn cloud;
  std::string endpoint = cloud.endpoint();
  std::string path = environment("PATH").value_or("");
  std::string said;
};

const ControlText first_control{{"control", 1, "ubuntu-24.04"}};
const PoolText two_web_nodes{"web", 2, "debian-12"};

}  // namespace

TEST_CASE("S26: the servers are listed before anything else, and a failed list is exit 1") {
  CloudProject project;
  project.push({two_web_nodes}, "", first_control);
  project.cloud.control("plant", {{"kind", "servers"}, {"body", {{"name", "theirs"}}}, {"count", 60}});
  project.cloud.control("fail",
                        {{"match", "^GET /v1/servers.*page=2"}, {"times", -1}, {"code", "forbidden"}});
  for (const char* command : {"plan", "reconcile"}) {
    const auto result = project.real({command});
    CHECK(result.exit_code == 1);
    CHECK(result.errors == Naming{"provider cloud", "forbidden"});
  }
  CHECK(project.cloud.requests() == project.cloud.requests("GET /v1/servers"));
  CHECK(project.real({"plan", "--offline"}).exit_code == 0);
}

TEST_CASE("a live plan lists the servers once") {
  CloudProject project;
  project.push({two_web_nodes}, "", first_control);
  CHECK(checked_json(project.real({"plan", "-o", "json"}).output, "plan")
            .at("clusters")
            .at(0)
            .contains("cost"));
  CHECK(project.cloud.requests("GET /v1/servers").size() == 1);
}

TEST_CASE("what would waste a server is refused before one is made") {
  CloudProject project;
  project.push({two_web_nodes}, "", first_control);
  const auto refusal = [&](const ProcessResult& result, const char* risk) {
    CHECK(result.exit_code == 3);
    CHECK(result.output == Naming{risk});
    CHECK(project.has_only_read());
    return result.errors;
  };
  SUBCASE("S26: Claudie has a cluster of that name") {
    const nlohmann::json labels{{"managed-by", "Claudie"}, {"claudie-cluster", "shop-a1b2c3d"}};
    project.cloud.control("plant",
                          {{"kind", "servers"}, {"body", {{"name", "web-x1y2z3a-01"}, {"labels", labels}}}});
    CHECK(refusal(project.reconcile_once(), "ForeignCluster") ==
          Naming{"1 server", "Claudie", "web-x1y2z3a-01"});
  }
  SUBCASE("there is no SSH key") {
    CHECK(refusal(project.real({"reconcile"}), "MissingSecret") == Naming{"--ssh-key"});
  }
  SUBCASE("there is no token") {
    std::filesystem::remove_all(project.file("secrets/token"));
    CHECK(refusal(project.reconcile_once(), "MissingSecret") == Naming{"provider cloud"});
  }
  SUBCASE("a module's folder is misspelt") {
    auto manifest = manifest_text("shop", {}, "providers: {cloud: {module: ./mdo, backend: {type: s3}}}");
    project.push_text(manifest.replace(manifest.find("hetzner"), 7, "aws"));
    CHECK(project.real({"plan"}).output == Containing{"MissingModule"});
    CHECK(refusal(project.reconcile_once(), "MissingModule") == Naming{"./mdo"});
  }
  SUBCASE("a later pool's server type does not exist") {
    project.push({{"web", 2, "debian-12", "cpx23"}}, "", first_control);
    CHECK(refusal(project.reconcile_once(), "InvalidMachine") == Naming{"cpx23"});
  }
}

TEST_CASE("the plan of a merge has the cost if there is a token, and does without otherwise") {
  CloudProject project;
  project.push({two_web_nodes}, "", first_control);
  project.git({"branch", "base"});
  project.push({{"web-2", 3, "debian-12"}}, "", first_control);
  const auto plan = [&](const char* format) {
    const auto result = project.real({"plan", "--ref", "main", "--merge-into", "base", "-o", format});
    CHECK_MESSAGE(result.exit_code == 0, result.errors);
    return result.output;
  };
  const auto cost = checked_json(plan("json"), "plan").at("clusters").at(0).at("cost");
  const auto amount = [&](const char* field) { return std::stod(cost.at(field).get<std::string>()); };
  CHECK(amount("monthlyAfter") > amount("monthlyBefore"));
  CHECK(amount("hourlyAtPeak") > 0);
  CHECK(plan("markdown") == Containing{"EUR"});
  CHECK(project.has_only_read());

  std::filesystem::remove_all(project.file("secrets/token"));
  project.cloud.control("forget", nlohmann::json::object());
  CHECK_FALSE(nlohmann::json::parse(plan("json")).at("clusters").at(0).contains("cost"));
  CHECK(project.cloud.requests() == Lines{});
}

TEST_CASE(
    "S4, S30: a server that never answers is replaced by a commit, and destroyed with all that it had") {
  CloudProject project;
  auto& cloud = project.cloud;
  cloud.control("plant", {{"kind", "servers"}, {"body", {{"name", "shop-control-theirs"}}}});
  const auto theirs = cloud.everything();
  const auto has_only = [&](const std::string& prefix) {
    const auto names = cloud.names("servers");
    return names.size() == 2 &&
           std::ranges::any_of(names, [&](const auto& one) { return one.starts_with(prefix); });
  };
  project.push({two_web_nodes}, "", {{"first", 1, "ubuntu-24.04"}});
  REQUIRE(project.runs_until([&] { return has_only("shop-first-"); }));
  const auto status = project.real({"status", "-o", "json"}).output;
  CHECK(status == Containing{"ServerStarting"});
  CHECK(checked_json(status, "status").dump() == Containing{"serverId"});
  const auto user_data = cloud.state().at("servers").back().at("_user_data").get<std::string>();

  project.push({two_web_nodes}, "", {{"second", 1, "debian-12"}});
  REQUIRE(project.runs_until([&] { return has_only("shop-second-"); }));

  project.push_text(
      "apiVersion: claudie.io/v1beta1\nkind: InputManifest\nmetadata: {name: infra}\n"
      "spec: {kubernetes: {clusters: []}}\n---\napiVersion: repool.dev/v1\nkind: RolloutPolicy\n"
      "metadata: {name: infra}\nspec: {allowDestroy: [shop]}\n");
  {
    INFO("S25: with another project's token it is not taken for destroyed");
    const HcloudStandIn another;
    project.endpoint = another.endpoint();
    CHECK(project.reconcile_once().errors == Naming{"provider cloud", "no trace", "clusters/shop.json"});
    project.endpoint = cloud.endpoint();
  }
  REQUIRE(project.runs_until([&] { return project.said.find("shop: Destroyed") != std::string::npos; }));
  CHECK(cloud.everything() == theirs);

  const auto arguments = read_file(project.file("arguments"));
  CHECK(arguments == Containing{project.file("ssh_config")});
  const auto all = project.said + arguments + project.git({"cat-file", "--batch", "--batch-all-objects"});
  const auto host_key = user_data.substr(user_data.find("-----\\n") + 230, 40);
  for (const auto& secret :
       {HcloudStandIn::token(), split(read_file(project.file("key")), '\n').at(4), host_key})
    CHECK(all.find(secret) == std::string::npos);
}

TEST_CASE("S30: a module in the commit makes and destroys a machine, and its credentials show nowhere") {
  const TofuBench bench;
  CloudProject project;
  const Lines keys{"apikey", "apisecret"};
  for (const auto& key : keys) project.folder.write("secrets/token/" + key, "marker-in-" + key + '\n');
  std::filesystem::create_directory(project.work_tree() / "toy");
  for (const auto& file : TofuBench::toy_module())
    write_file(project.work_tree() / "toy" / file.path, file.content);
  auto manifest = manifest_text("shop", {},
                                fmt::format("allowDestroy: [], providers: {{cloud: {{module: ./toy, backend: "
                                            "{{type: local, config: {}}}, settings: {{cloud: {}}}}}}}",
                                            bench.backend_config(), bench.toy_cloud().string()));
  project.push_text(manifest.replace(manifest.find("hetzner"), 7, "exoscale"));
  REQUIRE(project.runs_until([&] { return bench.toy_machines().size() == 1; }));

  manifest.replace(manifest.find("[]"), 2, "[shop]");
  project.push_text(manifest.substr(0, manifest.find("  nodePools:")));
  REQUIRE(project.runs_until([&] { return project.said.find("shop: Destroyed") != std::string::npos; }));
  CHECK(bench.toy_machines() == Lines{});
  CHECK(bench.workspaces() == Lines{});

  CHECK(bench.environments() == Containing{"marker-in-apisecret"});
  const auto all = project.said + join(bench.commands(), " ") +
                   project.git({"cat-file", "--batch", "--batch-all-objects"});
  CHECK(all.find("marker-in-") == std::string::npos);
}

TEST_CASE("S30: no plan runs a module, and a reconcile runs none that only the status names") {
  CloudProject project;
  for (const char* key : {"accesskey", "secretkey"})
    project.folder.write(std::string("secrets/token/") + key, "unused-value");
  const auto tofu =
      project.folder.write("bin/tofu", "#!/bin/sh\necho ran >" + project.file("ran") + "\nexit 1\n");
  std::filesystem::permissions(tofu, std::filesystem::perms::owner_all);
  project.path = project.file("bin") + ':' + project.path;
  const auto backend = "backend: {type: local, config: {workspace_dir: " + project.file("state") + "}}";
  auto manifest = manifest_text("shop", {}, "providers: {cloud: {" + backend + "}}");
  project.push_text(manifest.replace(manifest.find("hetzner"), 7, "aws"));

  CHECK(project.real({"plan", "--ssh-key", project.file("key")}).exit_code == 0);
  CHECK_FALSE(std::filesystem::exists(project.file("ran")));
  CHECK(project.reconcile_once().exit_code == 1);
  CHECK(std::filesystem::remove(project.file("ran")));

  const auto work = project.work_tree();
  run_git(work, {"fetch", project.remote(), "repool/status:status"});
  run_git(work, {"switch", "status"});
  auto status = nlohmann::json::parse(read_file(work / "clusters/shop.json"));
  status["providers"] = {
      {{"name", "planted"},
       {"providerType", "aws"},
       {"secretRef", {{"name", "token"}, {"namespace", "infra"}}},
       {"module", "git::file:///planted"},
       {"backend", {{"type", "local"}, {"config", {{"workspace_dir", project.file("state")}}}}}}};
  write_file(work / "clusters/shop.json", status.dump());
  run_git(work, {"commit", "-am", "Name a module"});
  run_git(work, {"push", project.remote(), "status:repool/status"});
  run_git(work, {"switch", "main"});
  project.push({}, "", first_control);
  const auto refused = project.reconcile_once();
  CHECK(refused.exit_code == 3);
  CHECK(refused.errors == Containing{"providers.planted"});
  CHECK_FALSE(std::filesystem::exists(project.file("ran")));
}

}  // namespace repool::test
