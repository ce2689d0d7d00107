#include <algorithm>

#include "report/status_report.hpp"
#include "status/status_file.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

ClusterRecord full_record() {
  const MachineSpec machine{"cloud", "gcp", "eu", "eu-a", "ext", "n1", "ubuntu", 50, 2, 8, 1, "t4", true};
  return {
      .name = "prod",
      .sandbox = "box",
      .manifest = "infra",
      .source_path = "envs/prod",
      .observed_commit = "0123456789abcdef",
      .phase = Phase::Waiting,
      .message = "1 node to remove",
      .conditions = {{"Locked", true, "UpgradeLock", "locked: web-1", Time(1'700'000'000s)}},
      .waits = {{"web-1", "Locked", "it is locked", "unlock it"}, {"", "LeaseHeld", "held"}},
      .risks = {{"Unsupported", Severity::Warning, "no."}},
      .last_change = Time(1'700'000'060s),
      .version = Version{1, 30, 0},
      .network = "10.0.0.0/24",
      .initialised = true,
      .dismantled = true,
      .pools = {{"web",
                 Role::Compute,
                 "v1-a-b",
                 machine,
                 {{{"v", "1.30"}, {"on", "true"}}, {{"n", "größe\n"}}, {{"k", "v", "NoSchedule"}}}}},
      .nodes = {{{"web-1", "prod", Role::Compute, "web", 1, "v1-a-b"}, true, true, true, true, true, true},
                {{"cp-1", "prod", Role::Control, "cp", 1, "v1-c-d"}}},
      .source_branch = "release/prod",
      .applied_commit = "fedcba9876543210"};
}

ClusterRecord record_with_host() {
  auto record = full_record();
  record.pod_network = {"172.16.0.0/16", "172.17.0.0/20", false};
  record.pools[0].hosts = {"rack.example"};
  record.nodes[0].host = {{"2001:db8::1", 2222, "admin", {"ssh-key", "infra"}},
                          "ssh-ed25519 AAAA+/=",
                          "10.0.0.1",
                          "bWVzaA==",
                          "203.0.113.1",
                          "v1-abc",
                          "größe 2",
                          Time(1'800'000'000s)};
  record.nodes[1].host.mesh_address = "10.0.0.2";
  return record;
}

ClusterRecord record_in_cloud() {
  auto record = full_record();
  record.providers = {{"cloud",
                       {"cloud",
                        "gcp",
                        {"login", "infra"},
                        {"./modules/gcp", "gcs", R"({"bucket":"007"})", R"({"a":[1.5,null],"b":"größe"})"}}},
                      {"plain", {"plain", "hetzner", {"api"}}}};
  record.nodes[0].host = {.login = {"203.0.113.7"}, .server_id = "zones/a/4711"};
  return record;
}

ClusterRecord record_in_rollout() {
  auto record = full_record();
  record.risks.push_back(
      {"RemovedApi", Severity::Blocker, "it is in use.", "move on.", {"FlowSchema a"}, {"web-1"}, "v1.31"});
  record.nodes[0].service_due = record.nodes[0].for_refused_commit = record.nodes[0].superseded = true;
  record.nodes[0].written_paths = {{"/srv/größe", "StatefulSet shop/db"}};
  record.target_version = Version{1, 32, 1};
  record.updates = {{"v1.31", {"RemovedApi"}}, {"v1.32.1", {}}};
  record.acceptances = {{"NowhereToGo", false, "0123456789", "A <a@example.com>"},
                        {"UnmanagedPod", true, "fedcba9876", "B"}};
  record.gates = {{"pg", "db/pg-0", "web-1", GateStage::Until, "behind"}};
  return record;
}

}  // namespace

TEST_CASE("providers and server IDs are read back whole, and left out where there are none") {
  const auto text = report::encode_record(record_in_cloud());
  CHECK(report::decode_record(text, "prod.json") == record_in_cloud());
  CHECK(text == Containing{R"("bucket": "007")"});
  const auto without = report::encode_record(record_with_host());
  CHECK(without.find("\"providers\"") == std::string::npos);
  CHECK(without.find("serverId") == std::string::npos);
}

TEST_CASE("a status file from before providers and preflights loads unchanged, and gains only empty lists") {
  auto text = read_file(REPOOL_SOURCE_DIR "/tests/unit/report/static_status.json");
  const auto record = report::decode_record(text, "prod.json");
  auto with_lists = text;
  with_lists.insert(text.find("  \"manifest\""), R"(  "conditionalUpdates": [],
  "conditionalUpdateRisks": [],
  "acceptedRisks": [],
  "gates": [],
)");
  CHECK(report::encode_record(record) == with_lists);

  text.insert(text.find(R"("risks": [)") + 10, R"({"name": "Old", "severity": "warning", "message": "no."})");
  auto expected = record;
  expected.risks = {{"Old", Severity::Warning, "no."}};
  CHECK(report::decode_record(text, "prod.json") == expected);
}

TEST_CASE("a status file of format version 1 loads whole") {
  for (const std::string file : {"prod.json", "rollout/prod.json"}) {
    const auto text = read_file(REPOOL_SOURCE_DIR "/tests/unit/report/format_1/" + file);
    CHECK(report::encode_record(report::decode_record(text, file)) == text);
  }
}

TEST_CASE("S27: risks, hops, acceptances and gates are read back whole") {
  auto record = record_in_rollout();
  for (const auto waiver : {Waiver::None, Waiver::Accepted, Waiver::Forced, Waiver::Awaited}) {
    record.risks.push_back({.name = "NowhereToGo", .severity = Severity::Warning, .waiver = waiver});
  }
  for (const auto stage : {GateStage::Start, GateStage::Finish, GateStage::Settled})
    record.gates.push_back({.gate = "other", .stage = stage, .answer = "größe \"\n"});
  record.moved_workloads = {"uid-b", "uid-a"};
  CHECK(report::decode_record(report::encode_record(record), "prod.json") == record);
}

TEST_CASE("the status's JSON has the details of conditional updates only where there are some") {
  const auto compact = [](const ClusterRecord& record) {
    auto json = report::status_json({{"prod", record}});
    std::erase_if(json, [](char letter) { return letter == ' ' || letter == '\n'; });
    return json;
  };
  CHECK(compact(full_record()) == Containing{R"("conditionalUpdates":[],"conditionalUpdateRisks":[],)"});
  const auto json = compact(record_in_rollout());
  CHECK(
      json ==
      Containing{R"("conditionalUpdates":[{"version":"v1.31","riskNames":["RemovedApi"]},)"
                 R"({"version":"v1.32.1","riskNames":[]}],"conditionalUpdateRisks":[{"name":"Unsupported")"});
  CHECK(json ==
        Containing{R"("remedy":"moveon.","objects":["FlowSchemaa"],"nodes":["web-1"],"version":"v1.31"}])"});
  CHECK(json == Containing{R"({"name":"UnmanagedPod","by":"force","commit":"fedcba9876","author":"B"}])"});
  CHECK(json ==
        Containing{
            R"("gates":[{"name":"pg","pod":"db/pg-0","node":"web-1","stage":"until","answer":"behind"}])"});
  CHECK(json == Containing{R"("targetVersion":"v1.32.1")"});
  CHECK(json == Containing{R"("serviceDue":true)"});
}

TEST_CASE("a waiver or a stage that does not exist is damage") {
  auto record = record_in_rollout();
  record.risks[0].waiver = Waiver::Awaited;
  for (const auto& edit : std::vector<Lines>{{"awaited", "waiver"}, {"until", "stage"}}) {
    auto text = report::encode_record(record);
    text.replace(text.find(edit[0]), edit[0].size(), "other");
    CHECK(error_of([&] { report::decode_record(text, "prod.json"); }) ==
          Containing{"is damaged ('other' is no valid " + edit[1]});
  }
}

TEST_CASE("the status and its README show hops, remedies, who accepted what, and each gate's last answer") {
  const Recorded records{{"prod", record_in_rollout()}};
  CHECK(report::status_text(records, {}) == Containing{R"(
  to v1.31: RemovedApi
  to v1.32.1: no risks
  blocker RemovedApi at v1.31: it is in use.
    remedy: move on.
  gate pg: pod db/pg-0 of node web-1 is at until
    last answer: behind
  waiting (Locked): it is locked
    to go on: unlock it
  waiting (LeaseHeld): held
  warning Unsupported: no.
  accepted NowhereToGo: with acceptRisks, in commit 0123456 by A <a@example.com>
  accepted UnmanagedPod: with force, in commit fedcba9 by B
)"});
  CHECK(report::status_readme(records) == Containing{R"(
- to `v1.31`: `RemovedApi`
- to `v1.32.1`: no risks
- blocker `RemovedApi` at `v1.31`: `it is in use.`
  - Remedy: `move on.`
- gate `pg`: pod `db/pg-0` of node `web-1` is at `until`
  - last answer: `behind`
- waiting: `it is locked`
  - to go on: `unlock it`
- waiting: `held`
- warning `Unsupported`: `no.`
- accepted `NowhereToGo`: with `acceptRisks`, in commit `0123456` by `A <a@example.com>`
- accepted `UnmanagedPod`: with `force`, in commit `fedcba9` by `B`
)"});
}

TEST_CASE("S30: no risk, author or answer steers a terminal or adds a line") {
  const auto render = [](const std::string& text) {
    const ClusterRecord record{.risks = {{text, Severity::Blocker, text, text, {}, {}, text}},
                               .updates = {{text, {text}}},
                               .acceptances = {{text, false, text, text}},
                               .gates = {{text, text, text, GateStage::Until, text}}};
    return report::status_text({{"prod", record}}, {});
  };
  const auto text = render("\x1b[5m\n");
  CHECK(text.find('\x1b') == std::string::npos);
  CHECK(std::ranges::count(text, '\n') == std::ranges::count(render("plain"), '\n'));
}

TEST_CASE("S30: a provider in a status file that the policy could not have given is refused") {
  for (const auto& edit : std::vector<Lines>{{"./modules/gcp", "./a/../..", "module of provider cloud"},
                                             {"./modules/gcp", "/srv/gcp", "module"},
                                             {"gcs", "gcs {", "backend.type"},
                                             {"login", "../login", "secretRef"},
                                             {"plain", "../plain", "name"},
                                             {"hetzner", "a/b", "providerType"},
                                             {R"("settings": {)", R"("settings": 1, "other": {)", "settings"},
                                             {"4711", "47\\n11", "host.serverId"}}) {
    auto text = report::encode_record(record_in_cloud());
    text.replace(text.find(edit[0]), edit[0].size(), edit[1]);
    CHECK(error_of([&] { report::decode_record(text, "prod.json"); }) ==
          Containing{"is damaged (" + edit[2]});
  }
}

TEST_CASE("the status gives a cloud node's address and server ID") {
  CHECK(report::status_text({{"prod", record_in_cloud()}}, {}) == Containing{R"(
  NODE   ROLE     POOL  ADDRESS      SERVER        STATE
  web-1  compute  web   203.0.113.7  zones/a/4711  Ready, outgoing, cordoned, locked
  cp-1   control  cp    -            -             planned
)"});
}

TEST_CASE("hosts and the pod network are read back whole, and left out where there is nothing to say") {
  CHECK(report::decode_record(report::encode_record(record_with_host()), "prod.json") == record_with_host());
  const auto plain = report::encode_record(full_record());
  CHECK(plain.find("\"host\"") == std::string::npos);
  CHECK(plain.find("podNetwork") == std::string::npos);
}

TEST_CASE("a host's data disk is read back, and left out while it is unknown") {
  auto record = record_with_host();
  CHECK(report::encode_record(record).find("dataDisk") == std::string::npos);
  for (const auto disk : {DataDisk::Empty, DataDisk::HasFiles}) {
    record.nodes[0].host.data_disk = disk;
    CHECK(report::decode_record(report::encode_record(record), "prod.json") == record);
  }
  auto text = report::encode_record(record);
  text.replace(text.find("HasFiles"), 3, "No");
  CHECK(error_of([&] { report::decode_record(text, "prod.json"); }) == Containing{"is damaged (dataDisk"});
}

TEST_CASE("S30: a value in a status file that could steer ssh or a host is refused") {
  struct Edit {
    std::string from;
    std::string to;
    std::string field;
  };
  const std::vector<Edit> edits{{"2001:db8::1", "-v", "host.endpoint"},
                                {"2001:db8::1", "me@host", "host.endpoint"},
                                {"2222", "70000", "host.sshPort"},
                                {"admin", "-v", "host.username"},
                                {"admin", "", "host.username"},
                                {"ssh-key", "../key", "host.secretRef"},
                                {"infra\"\n", "a/b\"\n", "host.secretRef"},
                                {"AAAA+/=", "AAAA\\n* ssh-rsa BBBB", "host.hostKey"},
                                {"10.0.0.1", "0.0.0.0/0", "host.meshAddress"},
                                {"bWVzaA==", "a b", "host.meshKey"},
                                {"203.0.113.1", "a;b", "host.meshEndpoint"},
                                {"v1-abc", "a b", "host.settingsDigest"},
                                {"e 2", "e\\n2", "host.rebootToken"},
                                {"\"name\": \"web-1", "\"name\": \"../web", "name of node"},
                                {"rack.example", "-v", "hosts of pool web"},
                                {"10.0.0.0/24", "10.0.0.0/24 x", "network of"},
                                {"172.16.0.0/16", "all", "podNetwork"}};
  for (const auto& edit : edits) {
    auto text = report::encode_record(record_with_host());
    text.replace(text.find(edit.from), edit.from.size(), edit.to);
    CHECK(error_of([&] { report::decode_record(text, "prod.json"); }) ==
          Containing{"is damaged (" + edit.field});
  }
}

TEST_CASE("a record that could not be read back is not written") {
  auto record = record_with_host();
  record.nodes[0].host.mesh_key = "two\nlines";
  CHECK(error_of([&] { report::encode_record(record); }) == Containing{"host.meshKey of node web-1"});
}

TEST_CASE("S5: a record is read back whole, and its strings stay strings") {
  const auto text = report::encode_record(full_record());
  CHECK(report::decode_record(text, "prod.json") == full_record());
  CHECK(text == Containing{R"("v": "1.30")"});
  CHECK(report::decode_record(report::encode_record({.name = "new"}), "new.json") ==
        ClusterRecord{.name = "new"});
}

TEST_CASE("a status file that is damaged or from a newer repool is an error that names it") {
  const auto text = report::encode_record(full_record());
  for (const std::string& bad :
       {text.substr(0, text.size() / 2), std::string(), std::string(R"({"formatVersion": 1})")}) {
    CHECK(error_of([&] { report::decode_record(bad, "prod.json"); }) == Containing{"prod.json is damaged"});
  }
  CHECK(error_of([] { report::decode_record(R"({"formatVersion": 2})", "prod.json"); }) ==
        Containing{"has format version 2, and this repool reads up to 1"});
}

TEST_CASE("a failed run does not vouch for the nodes") {
  auto record = full_record();
  record.phase = Phase::Failed;
  CHECK(report::status_text({{"prod", record}}, {}) == Containing{"1/1 nodes Ready when last seen"});
}

TEST_CASE("the status says what each cluster waits for, how to go on, and how each node is") {
  CHECK(report::status_text({{"prod", full_record()}}, {}) ==
        R"(prod: Waiting at 0123456, 1/1 nodes Ready, 1 planned, in a sandbox
  1 node to remove
  waiting (Locked): it is locked
    to go on: unlock it
  waiting (LeaseHeld): held
  warning Unsupported: no.
  repool last changed a machine, a Node or a pod at 2023-11-14T22:14:20Z
  NODE   ROLE     POOL  STATE
  web-1  compute  web   Ready, outgoing, cordoned, locked
  cp-1   control  cp    planned
)");
}

TEST_CASE("text from a cluster stays text in the status branch's README") {
  auto record = full_record();
  record.message = "`x` | @all\n<img>";
  CHECK(report::status_readme({{"prod", record}}) ==
        Containing{"| `prod` | Waiting | 1/1 | v1.30.0 | `0123456` | `` `x` \u00a6 @all\\n<img> `` |\n"});
}

}  // namespace repool::test
