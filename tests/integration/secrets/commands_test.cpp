// The repool program outside the sandbox. `ssh` is a script that notes how it was called, and fails.
#ifdef REPOOL_PROGRAM

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>

#include "diff/state/records.hpp"
#include "git/status/status_store.hpp"
#include "manifest/load.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"
#include "tests/integration/secrets/keys.hpp"

namespace repool::test {
namespace {

// Only -G, which prints the configuration and connects nowhere, goes to the real one.
constexpr const char* refusing_ssh = R"(#!/bin/sh
case " $* " in *" -G "*) PATH=${PATH#*:} exec ssh "$@" ;; esac
{ echo "$@"; env; } >>"$0.log"
echo 'Connection refused' >&2
exit 255
)";

// One cluster with one host, on loopback.
std::string rack_manifest(const std::string& cluster, int host, const std::string& secret) {
  return fmt::format(R"(---
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {{name: {0}}}
spec:
  nodePools:
    static:
      - {{name: control, nodes: [{{endpoint: 127.0.0.{1}, secretRef: {{name: {2}}}}}]}}
  kubernetes:
    clusters:
      - {{name: {0}, version: 1.34.3, network: 192.0.2.0/24, pools: {{control: [control], compute: []}}}}
)",
                     cluster, host, secret);
}

using Json = nlohmann::json;

// By name, from what `status` or `plan` gives with `--output json`.
std::map<std::string, Json> clusters_in(const ProcessResult& result) {
  INFO(result.errors);
  REQUIRE_FALSE(result.output.empty());
  const auto document = Json::parse(result.output);
  std::map<std::string, Json> clusters;
  for (const auto& one : document.at("clusters")) clusters[one.at("name").get<std::string>()] = one;
  return clusters;
}

// "SEVERITY: MESSAGE" of the cluster's one risk of that name.
std::string the_risk(const Json& cluster, const std::string& name) {
  Lines found;
  for (const auto& risk : cluster.at("risks")) {
    if (risk.at("name") == name)
      found.push_back(risk.value("severity", "") + ": " + risk.value("message", ""));
  }
  REQUIRE_MESSAGE(found.size() == 1, cluster.dump());
  return found.front();
}

Lines lines_naming(const std::string& text, const Naming& names) {
  auto lines = split(text, '\n');
  std::erase_if(lines, [&](const std::string& line) { return line != names; });
  return lines;
}

// Only a secret that is not found has all of its places named.
Naming missing_key() { return {"privatekey", "REPOOL_SECRET_KEY_PRIVATEKEY", "secrets/key/privatekey.age"}; }

class Project {
 public:
  Project() {
    output_of({"git", "init", "-q", "--bare", "--initial-branch=main", at("remote.git")});
    output_of({"git", "init", "-q", "--initial-branch=main", at("work")});
    const auto ssh = folder.write("bin/ssh", refusing_ssh);
    std::filesystem::permissions(ssh, std::filesystem::perms::owner_all);
    variables = {{"PATH", at("bin") + ":" + environment("PATH").value_or("")},
                 {"REPOOL_CACHE_DIR", at("cache")}};
  }

  std::string at(const std::string& name) const { return folder.path() / name; }

  void push(const StringMap& files, const std::string& branch = "main") const {
    for (const auto& [name, content] : files) folder.write("work/" + name, content);
    output_of({"git", "-C", at("work"), "add", "."});
    output_of({"git", "-C", at("work"), "-c", "user.name=A Tester", "-c", "user.email=tester@example.com",
               "commit", "-qm", "Change"});
    output_of({"git", "-C", at("work"), "push", "-q", at("remote.git"), "HEAD:refs/heads/" + branch});
  }

  // Writes the status that a reconcile of `rack_manifest` would have left.
  void record_as_built(const std::string& manifest, const std::string& commit = "") const {
    const auto desired = manifest::load({{"m.yaml", manifest}}, ".").desired.value();
    auto record = diff::converged_records(desired).begin()->second;
    record.source_path = ".";
    record.applied_commit = commit;
    record.nodes.at(0).host = {.login = desired.clusters.at(0).pools.at(0).logins.begin()->second,
                               .host_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + std::string(43, 'A'),
                               .mesh_address = "192.0.2.1"};
    git::Repository repository({.url = at("remote.git"), .cache_dir = at("cache")});
    const auto status_store = git::open_status_store(repository, {});
    std::get<0>(status_store->acquire(record.name))->write(record, "Built\n");
  }

  ProcessResult run(Lines arguments) const {
    arguments.insert(arguments.begin(), REPOOL_PROGRAM);
    arguments.insert(arguments.end(), {"--repo", at("remote.git")});
    return run_process({arguments, variables}, 2min);
  }

  std::map<std::string, Json> status() const { return clusters_in(run({"status", "--output", "json"})); }

  bool is_refused(const std::string& cluster) const {
    const auto clusters = status();
    return clusters.contains(cluster) && clusters.at(cluster).at("phase") == "Refused";
  }

  // The arguments and the environment of every ssh so far.
  std::string ssh_calls() const {
    return std::filesystem::exists(at("bin/ssh.log")) ? read_file(at("bin/ssh.log")) : "";
  }

  TempDir folder;
  decltype(Command::environment) variables;
};

TEST_CASE("reconcile names every missing secret, records that where it is missing, and asks no host") {
  Project project;
  project.push(
      {{"m.yaml", rack_manifest("one", 1, "first") + rack_manifest("two", 2, "second") +
                      rack_manifest("three", 3, "third") +
                      "---\nkind: Secret\nmetadata: {name: first}\nstringData: {privatekey: committed}\n"}});
  project.variables["REPOOL_SECRET_THIRD_PRIVATEKEY"] = make_ssh_key();
  const auto result = project.run({"reconcile"});
  CHECK(result.exit_code == 3);
  INFO(result.errors);
  CHECK_FALSE(lines_naming(result.errors, {"one", "refused", "privatekey", "first", "committed"}).empty());
  CHECK_FALSE(lines_naming(result.errors, {"two", "REPOOL_SECRET_SECOND_PRIVATEKEY",
                                           "secrets/second/privatekey.age", "127.0.0.2", "control"})
                  .empty());
  CHECK(project.is_refused("one"));
  const auto status = project.status();
  CHECK(the_risk(status.at("two"), "MissingSecret") == Naming{"blocker", "privatekey", "second"});
  CHECK_FALSE(Json(status).dump() == Containing{"three"});
  CHECK(project.ssh_calls().empty());

  const Lines tip{"git", "-C", project.at("remote.git"), "rev-parse", "repool/status"};
  const auto before = output_of(tip);
  CHECK(project.run({"reconcile"}).exit_code == 3);
  CHECK(output_of(tip) == before);
}

TEST_CASE("S36: what one cluster lacks keeps no run from a cluster that the commit leaves alone") {
  Project project;
  const auto prod = rack_manifest("prod", 77, "key");
  project.push({{"prod.yaml", prod}});
  project.record_as_built(
      prod, std::string(trim(output_of({"git", "-C", project.at("work"), "rev-parse", "HEAD"}))));
  project.variables["REPOOL_SECRET_KEY_PRIVATEKEY"] = make_ssh_key();
  project.push({{"dev.yaml", rack_manifest("dev", 2, "none")}});
  bool is_left_alone = true;
  SUBCASE("it does") {}
  SUBCASE("it does not") {
    project.push({{"prod.yaml", rack_manifest("prod", 78, "key")}});
    is_left_alone = false;
  }
  const auto errors = project.run({"reconcile", "--timeout", "1s"}).errors;
  INFO(errors);
  CHECK_FALSE(lines_naming(errors, {"dev", "refused", "REPOOL_SECRET_NONE_PRIVATEKEY"}).empty());
  CHECK((project.ssh_calls() == Containing{"127.0.0.77"}) == is_left_alone);
}

TEST_CASE("reconcile needs the secret of a host that has left the manifest") {
  Project project;
  project.record_as_built(rack_manifest("prod", 77, "old"));
  project.push({{"m.yaml", rack_manifest("prod", 2, "new")}});
  project.variables["REPOOL_SECRET_NEW_PRIVATEKEY"] = make_ssh_key();
  const auto result = project.run({"reconcile"});
  CHECK(result.exit_code == 3);
  CHECK(result.errors == Naming{"REPOOL_SECRET_OLD_PRIVATEKEY", "127.0.0.77", "control", "left"});
  CHECK(project.ssh_calls().empty());
}

TEST_CASE("without its secrets, plan goes by the status and kubeconfig says what it lacks") {
  const Project project;
  project.record_as_built(rack_manifest("prod", 77, "key"));
  project.push({{"m.yaml", rack_manifest("prod", 77, "key")}});
  const auto plan = project.run({"plan", "--output", "json"});
  CHECK(plan.exit_code == 0);
  CHECK(the_risk(clusters_in(plan).at("prod"), "NotObserved") == missing_key());
  CHECK(project.run({"kubeconfig", "prod"}).errors == missing_key());
  CHECK(project.run({"kubeconfig", "prd"}).errors == Naming{"prd", "prod"});
  CHECK(project.ssh_calls().empty());
}

TEST_CASE("S30: planning a merge asks only recorded hosts, with encrypted files from the base alone") {
  const AgeKey age;
  const auto key = make_ssh_key();
  Project project;
  project.variables["REPOOL_AGE_IDENTITY"] = age.file();
  project.record_as_built(rack_manifest("prod", 77, "key"));
  project.push({{"env/m.yaml", rack_manifest("prod", 77, "key")}});
  project.push({{"env/m.yaml", rack_manifest("prod", 99, "key")},
                {"env/secrets/key/privatekey.age", age.armoured(key)}},
               "proposal");
  const auto why_not_observed = [&](const std::string& branch) {
    const auto plan = project.run(
        {"plan", "--path", "env/m.yaml", "--ref", branch, "--merge-into", "main", "--output", "json"});
    return the_risk(clusters_in(plan).at("prod"), "NotObserved");
  };
  CHECK(why_not_observed("proposal") == missing_key());
  CHECK(project.ssh_calls().empty());

  output_of({"git", "-C", project.at("work"), "checkout", "-q", "HEAD~"});
  project.push({{"env/secrets/key/privatekey.age", age.armoured(key)}});
  output_of({"git", "-C", project.at("work"), "checkout", "-q", "HEAD~"});
  project.push({{"env/m.yaml", rack_manifest("prod", 99, "key")}}, "other");
  CHECK_FALSE(why_not_observed("other") == missing_key());
  CHECK(project.ssh_calls() == Containing{"127.0.0.77"});
  CHECK(project.ssh_calls().find("127.0.0.99") == std::string::npos);
}

TEST_CASE(
    "S30: kubeconfig asks the recorded host though the manifest is invalid, and ssh gets no secret's value") {
  const auto key = make_ssh_key();
  Project project;
  project.variables["REPOOL_SECRET_KEY_PRIVATEKEY"] = key;
  project.record_as_built(rack_manifest("prod", 77, "key"));
  project.push({{"m.yaml", rack_manifest("prod", 999, "key")}});
  const auto config = project.folder.write("ssh_config", "");
  const auto result = project.run({"kubeconfig", "prod", "--ssh-config", config, "-v"});
  CHECK(result.exit_code == 1);
  CHECK(result.errors == Containing{"Connection refused"});
  CHECK(project.ssh_calls() == Containing{"127.0.0.77"});
  CHECK(project.ssh_calls() == Containing{config});
  CHECK((project.ssh_calls() + result.errors).find(telling_line(key)) == std::string::npos);
}

TEST_CASE("reconcile checks the flags for SSH and backups before anything else") {
  const AgeKey age;
  Project project;
  const auto error = [&](Lines flags) {
    flags.insert(flags.begin(), "reconcile");
    const auto result = project.run(flags);
    CHECK(result.exit_code == 1);
    return result.errors;
  };
  const auto backups = project.at("backups");
  CHECK(error({"--ssh-config", project.at("absent")}) == Naming{"--ssh-config", project.at("absent")});
  CHECK(error({"--backup-recipient", age.recipient()}) == Naming{"--backup-recipient", "--backup-dir"});
  CHECK(error({"--backup-dir", project.at("bin/ssh/below")}) == Containing{"Not a directory"});
  CHECK(error({"--backup-dir", backups, "--backup-recipient", "age1cut", "--backup-recipient",
               age.recipient()}) == Naming{"encrypt", "age1cut"});
  const auto identity = split(read_file(age.file()), '\n').back();
  const auto of_identity = error({"--backup-dir", backups, "--backup-recipient", identity});
  CHECK(of_identity == Naming{"age1", "ssh-ed25519", "ssh-rsa"});
  CHECK_FALSE(of_identity == Containing{"AGE-SECRET-KEY-"});
  project.variables["REPOOL_BACKUP_RECIPIENT"] = age.recipient() + ", age1short";
  CHECK(error({"--backup-dir", backups}) == Naming{"encrypt", "age1short"});
  CHECK(error({"--backup-dir", backups, "--backup-recipient", age.recipient()}) == Naming{"no branches"});
  CHECK(std::filesystem::is_empty(backups));
  project.variables["PATH"] = project.at("bin");
  CHECK(error({"--backup-dir", backups}) == Naming{"age", "PATH"});
}

}  // namespace
TEST_CASE("a watch says once that a secret is missing, and goes on when it is there") {
  Project project;
  project.push({{"m.yaml", rack_manifest("one", 1, "first")}});
  Process watch({{REPOOL_PROGRAM, "reconcile", "--watch", "--interval", "1s", "--repo",
                  project.at("remote.git"), "--secrets", project.at("keys")},
                 project.variables});
  CHECK(eventually([&] { return project.is_refused("one"); }));
  CHECK(project.ssh_calls().empty());
  std::filesystem::create_directories(project.at("keys/first"));
  write_file(project.at("keys/first/privatekey"), make_ssh_key());
  CHECK(eventually([&] { return !project.ssh_calls().empty(); }));
  auto said = lines_naming(watch.errors(), {"REPOOL_SECRET_FIRST_PRIVATEKEY"});
  // A look between the making of the folder and of the file has another cause to tell.
  std::erase_if(said,
                [&](const std::string& line) { return line == Naming{project.at("keys/first/privatekey")}; });
  CHECK(said.size() == 1);
}

TEST_CASE("secrets in a pipe last a watch for more than one commit") {
  Project project;
  project.push({{"m.yaml", rack_manifest("one", 1, "first")}});
  Process watch({{REPOOL_PROGRAM, "reconcile", "--watch", "--interval", "1s", "--repo",
                  project.at("remote.git"), "--secrets", "/dev/stdin"},
                 project.variables});
  watch.write(
      "kind: Secret\nmetadata: {name: first}\ndata: {privatekey: " + encode_base64(make_ssh_key()) + "}\n",
      1min);
  watch.close_input();
  CHECK(eventually([&] { return project.ssh_calls() == Containing{"127.0.0.1"}; }));
  project.push({{"m.yaml", rack_manifest("one", 2, "first")}});
  CHECK(eventually([&] { return project.ssh_calls() == Containing{"127.0.0.2"}; }));
  CHECK(lines_naming(watch.errors(), {"REPOOL_SECRET_FIRST_PRIVATEKEY"}) == Lines{});
}

}  // namespace repool::test

#endif
