#include "report/status_file.hpp"
#include "report/status_report.hpp"
#include "tests/harness/harness.hpp"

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
                {{"cp-1", "prod", Role::Control, "cp", 1, "v1-c-d"}}}};
}

}  // namespace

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

TEST_CASE("the status says what each cluster waits for, how to go on, and how each node is") {
  CHECK(report::status_text({{"prod", full_record()}}, {}) ==
        R"(prod: Waiting at 0123456, 1/2 nodes Ready, in a sandbox
  1 node to remove
  warning Unsupported: no.
  waiting: it is locked
    to go on: unlock it
  waiting: held
  last changed at 2023-11-14T22:14:20Z
  NODE   ROLE     POOL  STATE
  web-1  compute  web   Ready, outgoing, cordoned, locked
  cp-1   control  cp    planned
)");
}

TEST_CASE("text from a cluster stays text in the status branch's README") {
  auto record = full_record();
  record.message = "`x` | @all\n<img>";
  CHECK(report::status_readme({{"prod", record}}) ==
        Containing{"| `prod` | Waiting | 1/2 | v1.30.0 | `0123456` | `` `x` \u00a6 @all\\n<img> `` |\n"});
}

}  // namespace repool::test
