// The repool program outside the sandbox. `ssh` is a script that notes how it was called, and fails.
#ifdef REPOOL_PROGRAM

#include <fmt/format.h>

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
  CHECK(result.errors ==
        Containing{"one: refused: key privatekey of secret first was not found (a Secret that is committed"});
  CHECK(result.errors == Containing{"REPOOL_SECRET_SECOND_PRIVATEKEY; secrets/second/privatekey.age in the "
                                    "repository. It is needed for 127.0.0.2 of pool control."});
  const auto status = project.run({"status"}).output;
  CHECK(status == Containing{"one: Refused"});
  CHECK(status == Containing{"blocker MissingSecret: key privatekey of secret second"});
  CHECK(status.find("three") == std::string::npos);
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
  CHECK(project.run({"reconcile", "--timeout", "1s"}).errors == Containing{"dev: refused"});
  CHECK((project.ssh_calls() == Containing{"127.0.0.77"}) == is_left_alone);
}

TEST_CASE("reconcile needs the secret of a host that has left the manifest") {
  Project project;
  project.record_as_built(rack_manifest("prod", 77, "old"));
  project.push({{"m.yaml", rack_manifest("prod", 2, "new")}});
  project.variables["REPOOL_SECRET_NEW_PRIVATEKEY"] = make_ssh_key();
  const auto result = project.run({"reconcile"});
  CHECK(result.exit_code == 3);
  CHECK(result.errors == Containing{"127.0.0.77 of pool control (which has left the manifest"});
  CHECK(project.ssh_calls().empty());
}

TEST_CASE("without its secrets, plan goes by the status and kubeconfig says what it lacks") {
  const Project project;
  project.record_as_built(rack_manifest("prod", 77, "key"));
  project.push({{"m.yaml", rack_manifest("prod", 77, "key")}});
  const auto plan = project.run({"plan"});
  CHECK(plan.exit_code == 0);
  CHECK(plan.output == Containing{"NotObserved: this is planned from the recorded status alone: key "
                                  "privatekey of secret key was not found"});
  CHECK(project.run({"kubeconfig", "prod"}).errors == Containing{"secret key was not found"});
  CHECK(project.run({"kubeconfig", "prd"}).errors ==
        Containing{"no cluster prd; the manifests and the status have prod"});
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
  const Lines plan{"plan", "--path", "env/m.yaml", "--ref", "proposal", "--merge-into", "main"};
  CHECK(project.run(plan).output == Containing{"secret key was not found"});
  CHECK(project.ssh_calls().empty());

  output_of({"git", "-C", project.at("work"), "checkout", "-q", "HEAD~"});
  project.push({{"env/secrets/key/privatekey.age", age.armoured(key)}});
  output_of({"git", "-C", project.at("work"), "checkout", "-q", "HEAD~"});
  project.push({{"env/m.yaml", rack_manifest("prod", 99, "key")}}, "other");
  CHECK(project.run({"plan", "--path", "env/m.yaml", "--ref", "other", "--merge-into", "main"}).output ==
        Containing{"NotObserved"});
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
  CHECK(error({"--ssh-config", project.at("absent")}) == Containing{"cannot read --ssh-config"});
  CHECK(error({"--backup-recipient", age.recipient()}) == Containing{"goes with --backup-dir"});
  CHECK(error({"--backup-dir", project.at("bin/ssh/below")}) == Containing{"Not a directory"});
  CHECK(error({"--backup-dir", backups, "--backup-recipient", "age1cut", "--backup-recipient",
               age.recipient()}) == Containing{"cannot encrypt to 'age1cut'"});
  const auto identity = split(read_file(age.file()), '\n').back();
  CHECK(
      error({"--backup-dir", backups, "--backup-recipient", identity}).ends_with("ssh-ed25519 or ssh-rsa\n"));
  project.variables["REPOOL_BACKUP_RECIPIENT"] = age.recipient() + ", age1short";
  CHECK(error({"--backup-dir", backups}) == Containing{"cannot encrypt to 'age1short'"});
  CHECK(error({"--backup-dir", backups, "--backup-recipient", age.recipient()}) ==
        Containing{"it has no branches"});
  CHECK(std::filesystem::is_empty(backups));
  project.variables["PATH"] = project.at("bin");
  CHECK(error({"--backup-dir", backups}) == Containing{"age is not on PATH"});
}

}  // namespace
TEST_CASE("a watch says once that a secret is missing, and goes on when it is there") {
  Project project;
  project.push({{"m.yaml", rack_manifest("one", 1, "first")}});
  Process watch({{REPOOL_PROGRAM, "reconcile", "--watch", "--interval", "1s", "--repo",
                  project.at("remote.git"), "--secrets", project.at("keys")},
                 project.variables});
  CHECK(eventually([&] { return project.run({"status"}).output == Containing{"one: Refused"}; }));
  CHECK(project.ssh_calls().empty());
  std::filesystem::create_directories(project.at("keys/first"));
  write_file(project.at("keys/first/privatekey"), make_ssh_key());
  CHECK(eventually([&] { return !project.ssh_calls().empty(); }));
  const auto log = watch.errors();
  CHECK(log.find("(it does not exist)") == log.rfind("(it does not exist)"));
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
  CHECK(watch.errors().find("was not found") == std::string::npos);
}

}  // namespace repool::test

#endif
