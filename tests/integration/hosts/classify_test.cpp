#include <fmt/format.h>

#include "diff/state/host_records.hpp"
#include "hosts/mesh/config.hpp"
#include "hosts/ssh/script.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/certificate.hpp"
#include "support/log.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/servers/authority.hpp"

namespace repool::test {
namespace {

using namespace hosts;

std::string endpoint_of(int number) { return fmt::format("192.0.2.{}", number); }
std::string mesh_key_of(int number) { return encode_base64(std::string(32, static_cast<char>(number))); }

Claim claim_of(int number, Role role) {
  const MachineIdentity identity{fmt::format("n{}", number),    "prod", role, "pool", number,
                                 host_hash(endpoint_of(number))};
  return {{fmt::format("id{}", number), identity, Time(1000s)},
          endpoint_of(number),
          fmt::format("10.0.0.{}", number)};
}

std::string report_with(const Claim& claim, const std::string& rest) {
  std::string report = "boot-id b1\nkubernetes \n";
  for (const auto& line : split(format_claim(claim), '\n')) report += "claim-" + line + '\n';
  return report + rest;
}

// Two control nodes and a compute node, set up and recorded.
struct Survey {
  Survey() {
    context.record = {.network = "10.0.0.0/24", .initialised = true};
    for (const int number : {1, 2, 3}) {
      add(number, number < 3 ? Role::Control : Role::Compute);
      const auto& seen = *at(number).probe;
      auto& node = context.record.nodes.emplace_back(NodeRecord{seen.claim->machine.identity, true});
      node.host = seen.state.found;
      node.host.login.endpoint = endpoint_of(number);
    }
    update_mesh();
  }

  ProbeResult& at(int number) { return probe_results[endpoint_of(number)]; }

  Probe& add(int number, Role role) {
    const auto rest = fmt::format("set-up yes\nmesh-key {}\nmesh-endpoint {}\nauthority {}\n",
                                  mesh_key_of(number), endpoint_of(number), encode_base64("ours"));
    at(number) = {.contact = Contact::Answers,
                  .probe = parse_probe(report_with(claim_of(number, role), rest))};
    return *at(number).probe;
  }

  Classification classification() const { return classify(context, probe_results); }

  MeshConfig mesh_config(std::size_t index) const {
    return mesh_config_of(classification().members.at(index), classification().members, context);
  }

  void update_mesh() {
    const auto members = classification().members;
    for (const auto& member : members) {
      if (member.answers())
        probe_results[member.endpoint].probe->mesh_config = mesh_config_of(member, members, context).digest();
    }
  }

  Lines mesh_outdated() const {
    Lines names;
    const auto members = classification().members;
    for (const auto& member : members) {
      if (is_mesh_outdated(member, members, context)) names.push_back(member.name());
    }
    return names;
  }

  HostContext context{"prod"};
  std::map<std::string, ProbeResult> probe_results;
};

TEST_CASE("a claim comes back from a host as it was written") {
  const auto claim = claim_of(7, Role::Control);
  const auto back = parse_probe(report_with(claim, "")).claim.value();
  CHECK(back.machine.identity == claim.machine.identity);
  CHECK(format_claim(back) == format_claim(claim));
  CHECK(back.machine.running);
  CHECK_FALSE(parse_probe(report_with(claim, "off yes\n")).claim->machine.running);
  CHECK_FALSE(parse_probe("boot-id b1\n").claim);
}

TEST_CASE("S26: a damaged claim, or no report at all, is not taken for a free host") {
  CHECK(error_of([] { parse_probe("boot-id b1\nclaim-cluster prod\n"); }) == Naming{"/var/lib/repool/claim"});
  CHECK(error_of([] { parse_probe(""); }) == Naming{"report"});
}

TEST_CASE("a probe gives the API server's version, the last reboot token and when certificates expire") {
  const Authority authority;
  const auto leaf = authority.issue("leaf").certificate_pem;
  const auto state =
      parse_probe(
          report_with(claim_of(1, Role::Control),
                      fmt::format("set-up yes\nbusy yes\nreboot-token {}\nreboot-token {}\n"
                                  "certificate {}\ncertificate !\n"
                                  "api-server-image mirror:5000/kube-apiserver:v1.34.3_x@sha256:ab\n",
                                  encode_base64("old"), encode_base64("new\ntoken"), encode_base64(leaf))))
          .state;
  CHECK((state.set_up && state.busy && !state.prepared && !state.upgrading && !state.withdrawn));
  CHECK(state.boot_id == "b1");
  CHECK(state.api_server == Version{1, 34, 3});
  CHECK(state.found.reboot_token == "new\ntoken");
  REQUIRE(state.found.certificates_expire);
  CHECK(state.found.certificates_expire == earliest_expiry(leaf));
}

TEST_CASE("S18: a data disk is empty only if the probe says just that") {
  const auto disk = [](const std::string& line) {
    return parse_probe(report_with(claim_of(1, Role::Compute), line)).state.found.data_disk;
  };
  CHECK(disk("data-disk files\n") == DataDisk::HasFiles);
  CHECK(disk("data-disk none\n") == DataDisk::Empty);
  CHECK(disk("data-disk the search did not end within 2 s\n") == DataDisk::Unknown);
  CHECK(disk("") == DataDisk::Unknown);
}

TEST_CASE("S18: what a data disk held is kept until the same server says otherwise") {
  const NodeRecord record{.host = {.server_id = "1", .data_disk = DataDisk::HasFiles}};
  const auto after = [&](Contact contact, const char* server_id, DataDisk disk) {
    const HostState state{.contact = contact, .found = {.server_id = server_id, .data_disk = disk}};
    return diff::known_host(&record, &state).data_disk;
  };
  CHECK(after(Contact::Answers, "1", DataDisk::Empty) == DataDisk::Empty);
  CHECK(after(Contact::Answers, "1", DataDisk::Unknown) == DataDisk::HasFiles);
  CHECK(after(Contact::Silent, "1", DataDisk::Empty) == DataDisk::HasFiles);
  CHECK(after(Contact::Silent, "2", DataDisk::Unknown) == DataDisk::Unknown);
}

TEST_CASE("a probe gives the network that the host was wired with") {
  const auto network_of = [](const std::string& lines) {
    return parse_probe(report_with(claim_of(1, Role::Control), lines)).state.network;
  };
  const std::string ranges =
      "wired-address 10.0.1.7/23\nwired-service_range 10.96.0.0/12\nwired-pod_range 10.244.0.0/16\n";
  CHECK((network_of(ranges + "wired-own_pod_range 10.244.6.0/24\n") == network_fields("10.0.0.0/23", {})));
  CHECK(network_of(ranges + "wired-own_pod_range \n").at("podNetwork") == "None");
  CHECK(network_of("").empty());
}

TEST_CASE("S30: a host cannot write its peers' configuration through its key or its address") {
  Survey survey;
  const auto rest = fmt::format("mesh-key {}\nmesh-endpoint 192.0.2.3 0.0.0.0/0\n", mesh_key_of(3));
  survey.at(3).probe = parse_probe(report_with(claim_of(3, Role::Compute), rest));
  CHECK(survey.mesh_config(0).peers == Lines{mesh_key_of(2) + " 192.0.2.2 10.0.0.2/32,10.244.1.0/24"});
}

TEST_CASE("S26: hosts of any other cluster are foreign") {
  Survey survey;
  survey.add(4, Role::Compute).claim->machine.identity.cluster = "other";
  survey.add(5, Role::Compute).authority = "theirs";
  survey.add(6, Role::Compute).claim->endpoint = "its.other.name";
  survey.add(7, Role::Compute) = parse_probe("boot-id b\nkubernetes /var/lib/rancher/k3s/agent\n");
  survey.add(8, Role::Compute) = parse_probe("boot-id b\nkubernetes \n");
  survey.add(9, Role::Compute);
  const auto classification = survey.classification();
  const auto why_foreign = [&](int number) {
    const auto& candidate = classification.candidates.at(endpoint_of(number));
    return candidate.foreign ? candidate.problem : "free";
  };
  CHECK(classification.candidates.size() == 5);
  CHECK(why_foreign(4) == Naming{"n4", "other"});
  CHECK(why_foreign(5) == Naming{"n5", "certificate authority"});
  CHECK(why_foreign(6) == Naming{"n6", "its.other.name"});
  CHECK(why_foreign(7) == Naming{"/var/lib/rancher/k3s/agent"});
  CHECK(why_foreign(8) == "free");
  CHECK(classification.members.back().name() == "n9");
}

TEST_CASE(
    "S26: a compute host cannot make itself a control node, or take an address, by rewriting its claim") {
  const auto is_foreign_after = [](int number, const std::function<void(Claim&)>& rewrite) {
    Survey survey;
    rewrite(*survey.add(number, Role::Compute).claim);
    return survey.classification().candidates[endpoint_of(number)].foreign;
  };
  CHECK_FALSE(is_foreign_after(3, [](Claim&) {}));
  CHECK(is_foreign_after(3, [](Claim& claim) { claim.machine.identity.role = Role::Control; }));
  CHECK(is_foreign_after(3, [](Claim& claim) { claim.mesh_address = "10.0.0.1"; }));
  CHECK(is_foreign_after(
      4, [](Claim& claim) { claim.machine.identity = claim_of(5, Role::Control).machine.identity; }));
}

TEST_CASE("S26: a claimed host on which someone else has run kubeadm is foreign") {
  Survey survey;
  const auto sign = "kubernetes /etc/kubernetes/admin.conf\n";
  survey.at(3).probe = parse_probe(report_with(claim_of(3, Role::Compute), sign));
  CHECK(survey.classification().candidates.at(endpoint_of(3)).foreign);
  survey.at(3).probe =
      parse_probe(report_with(claim_of(3, Role::Compute), sign + std::string("began-to-join yes\n")));
  CHECK(survey.classification().candidates.empty());
}

TEST_CASE("S4: when the network changes, a wanted host that is not yet a node is free to be claimed again") {
  Survey survey;
  survey.context.record.initialised = false;
  survey.context.spec = {.network = "10.9.0.0/24",
                         .pools = {{.logins = {{endpoint_of(1), {}}, {endpoint_of(2), {}}}}}};
  survey.at(1).probe->state.set_up = survey.at(3).probe->state.set_up = false;
  const auto classification = survey.classification();
  CHECK(classification.candidates == std::map<std::string, Candidate>{{endpoint_of(1), {}}});
  CHECK(classification.members.size() == 2);
}

TEST_CASE("other ranges are another mesh configuration") {
  Survey survey;
  survey.context.record.pod_network.service_range = "10.200.0.0/16";
  CHECK(survey.mesh_outdated() == Lines{"n1", "n2", "n3"});
}

TEST_CASE("a recorded host that answers without its claim is no longer a machine") {
  Survey survey;
  survey.at(3).probe = parse_probe("boot-id b\n");
  CHECK(survey.classification().members.size() == 2);
  CHECK(survey.mesh_outdated() == Lines{"n1", "n2"});
}

TEST_CASE("each peer is routed its address and its pods, and only control nodes serve the API") {
  Survey survey;
  CHECK(survey.mesh_config(1).peers == Lines{mesh_key_of(1) + " 192.0.2.1 10.0.0.1/32,10.244.0.0/24",
                                             mesh_key_of(3) + " 192.0.2.3 10.0.0.3/32,10.244.2.0/24"});
  CHECK(survey.mesh_config(1).api_servers == Lines{"10.0.0.1", "10.0.0.2"});
  survey.context.record.pod_network.routed = false;
  CHECK(survey.mesh_config(1).peers.at(0) == mesh_key_of(1) + " 192.0.2.1 10.0.0.1/32");
}

TEST_CASE("a host that falls silent changes no mesh configuration, also for a run that never saw it") {
  Survey survey;
  survey.at(2).contact = Contact::Silent;
  CHECK(survey.mesh_outdated().empty());
  survey.at(2).probe.reset();
  CHECK(survey.classification().members.at(1).machine.running);
  CHECK(survey.mesh_outdated().empty());

  survey.at(2).pending_ops.let_go = true;
  CHECK(survey.mesh_outdated() == Lines{"n1", "n3"});
  survey.update_mesh();
  CHECK(survey.mesh_outdated().empty());
}

TEST_CASE("a claimed host enters the mesh only when it gets its key") {
  Survey survey;
  survey.add(4, Role::Compute).state.found.mesh_key.clear();
  CHECK(survey.mesh_outdated().empty());
  survey.add(4, Role::Compute).state.set_up = false;
  CHECK(survey.mesh_outdated() == Lines{"n1", "n2", "n3", "n4"});
}

TEST_CASE("S22: a withdrawn API server leaves every proxy, its own too, and its etcd stays in the mesh") {
  Survey survey;
  survey.at(1).pending_ops.withdrawing = true;
  CHECK(survey.mesh_outdated() == Lines{"n1", "n2", "n3"});
  CHECK(survey.mesh_config(0).api_servers == Lines{"10.0.0.2"});
  CHECK(survey.mesh_config(1).peers.size() == 2);
}

TEST_CASE("a host that comes back after its address was given away does not take it from its heir") {
  Survey survey;
  survey.add(4, Role::Compute).state.found.mesh_address = "10.0.0.3";
  CHECK(survey.mesh_outdated().empty());
}

TEST_CASE("S30: a failure quotes the end of the output as one line, without secrets or control characters") {
  log::add_secret("0123456789abcdef");
  CHECK(telling_end("1\n2\n3\n4\n5\n\x1b[2J\n\nerror: token 0123456789abcdef\nTo see the stack trace of this "
                    "error\n") == "3 | 4 | 5 | \\x1b[2J | error: token [redacted]");
  CHECK(telling_end("activity" + std::string(900, '.') + "cause\n{\"level\":\"warn\"}").ends_with("cause"));
}

}  // namespace
}  // namespace repool::test
