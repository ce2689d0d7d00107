#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Desired servers(const Lines& workers, const Lines& control_hosts = {"c1"}) {
  return prod({hosts("cp", control_hosts, Role::Control), hosts("rack", workers)});
}

const Candidate silent_candidate{.contact = Contact::Silent, .problem = "connection refused"};

}  // namespace

TEST_CASE("all hosts of a new cluster are prepared while its first control node starts") {
  World world;
  CHECK(world.apply(servers({"h1"}, {"c1", "c2", "c3"})) == "Converged");
  CHECK(world.did({"prepare"}) == Lines{"prepare cp/2", "prepare cp/3", "prepare rack/1"});
  CHECK(when(world, "prepare rack/1") < when(world, "ready cp/1"));
}

TEST_CASE("S29: a host's key and mesh address are on record before it is claimed") {
  World world(servers({"h1"}));
  world.cloud.candidates["h2"] = {.host_key = "ssh-ed25519 first"};
  world.before_call = [&](const std::string& call) { world.killed = call == "create rack/2"; };
  CHECK_THROWS_AS(world.apply(servers({"h1", "h2"})), Killed);
  CHECK(world.status().nodes.back().host.host_key == "ssh-ed25519 first");
  CHECK(world.status().nodes.back().host.mesh_address == "192.168.2.3");
}

TEST_CASE("S4: a network that is changed before any host was claimed gives new mesh addresses") {
  World world;
  world.before_call = [](const std::string& call) {
    if (call.starts_with("create")) throw Error("its address lies in the cluster's range");
  };
  auto desired = servers({"h1"});
  CHECK(world.apply(desired) == "Failed");
  world.before_call = nullptr;
  desired.clusters[0].network = "10.9.0.0/24";
  CHECK(world.apply(desired) == "Converged");
  CHECK(world.status().nodes.at(0).host.mesh_address == "10.9.0.1");
}

TEST_CASE("mesh addresses are never shared, are used again, and are found again when the status is lost") {
  World world(servers({"h1", "h2"}));
  CHECK(world.apply(servers({"h2"})) == "Converged");
  world.store.records.clear();
  CHECK(world.apply(servers({"h2", "h3", "h4"})) == "Converged");
  Lines addresses;
  for (const auto& node : world.status().nodes)
    addresses.push_back(node.host.login.endpoint + "=" + node.host.mesh_address);
  CHECK(addresses == Lines{"c1=192.168.2.1", "h3=192.168.2.2", "h2=192.168.2.3", "h4=192.168.2.4"});
}

TEST_CASE("S26, S29: another cluster's host, or one with a changed key, refuses the commit") {
  World world(servers({"h1"}));
  std::string risk = "HostKeyChanged";
  SUBCASE("a node's key") { world.cloud.host("rack/1").contact = Contact::KeyChanged; }
  SUBCASE("a new host's key") { world.cloud.candidates["h2"] = {.contact = Contact::KeyChanged}; }
  SUBCASE("foreign") {
    world.cloud.candidates["h2"] = {.foreign = true, .problem = "it has a kubelet.conf"};
    risk = "ForeignHost";
  }
  CHECK(world.apply(servers({"h1", "h2", "h3"})) == "Refused");
  CHECK(world.status().risks.at(0).name == risk);
  CHECK(world.effects == Lines{"record Refused"});
}

TEST_CASE("S23: a cluster is not started while one of its hosts is silent, since that may hold it") {
  World world;
  world.cloud.candidates["c2"] = silent_candidate;
  CHECK(world.apply(servers({"h1"}, {"c1", "c2", "c3"}), 1min) == "Waiting");
  CHECK(world.did({"create", "initialise"}) == Lines{});
  CHECK(wait_of(world, wait_reasons::host_unreachable, "cp/1").message == Naming{"c2"});
}

TEST_CASE("S23: hosts that were only prepared do not pass for a cluster that is lost") {
  World world;
  world.before_call = [](const std::string& call) {
    if (call == "initialise cp/1") throw Error("kubeadm init failed");
  };
  CHECK(world.apply(servers({"h1"})) == "Failed");
  world.before_call = nullptr;
  SUBCASE("with the status") {}
  SUBCASE("without") { world.store.records.clear(); }
  CHECK(world.rerun() == "Converged");
}

TEST_CASE("a new host that does not answer is waited for, and the others join") {
  World world(servers({"h1"}));
  world.cloud.candidates["h2"] = silent_candidate;
  CHECK(world.apply(servers({"h1", "h2", "h3"}), 1min) == "Waiting");
  CHECK(world.did({"join"}) == Lines{"join rack/3"});
  CHECK(has_wait(world, wait_reasons::host_unreachable, "rack/2"));
}

TEST_CASE("S22: no node joins, and no control node goes, while a working node's host could not be told") {
  World world(servers({"h1"}, {"c1", "c2", "c3"}));
  world.cloud.host("rack/1").contact = Contact::Silent;
  std::string held = "rack/2";
  SUBCASE("joining") { world.push(servers({"h1", "h2"}, {"c1", "c2", "c3"})); }
  SUBCASE("going") {
    world.push(servers({"h1"}));
    held = "cp/3";
  }
  CHECK(world.rerun(1min) == "Waiting");
  CHECK(world.did({"create", "cordon"}) == Lines{});
  CHECK(wait_of(world, wait_reasons::host_unreachable, held).message ==
        Naming{world.api().node("rack/1").name});
}

TEST_CASE("an outgoing host that is Ready but does not answer is not let go, since it could not be reset") {
  World world(servers({"h1", "h2"}));
  world.cloud.host("rack/2").contact = Contact::Silent;
  CHECK(world.apply(servers({"h1"})) == "Waiting");
  CHECK(disruptions(world) == Lines{});
  CHECK(wait_of(world, wait_reasons::host_unreachable, "rack/2").message == Naming{"NotReady", "reset"});
}

TEST_CASE("dead hosts go once they are out of the manifest, however many they are") {
  World world(servers({"h1", "h2", "h3"}));
  for (const char* node : {"rack/2", "rack/3"}) world.cloud.cut_power(node);
  CHECK(world.apply(servers({"h1"})) == "Converged");
  CHECK(when(world, "power-off rack/2") < when(world, "out-of-service rack/2"));
  CHECK(world.cloud.aliases() == Lines{"cp/1", "rack/1"});
}

TEST_CASE("a host whose mesh is out of date is rewired, even if it is locked or outgoing") {
  World world(servers({"h1", "h2"}));
  world.api().lock("rack/2");
  world.cloud.host("rack/2").mesh_outdated = true;
  SUBCASE("wanted") { CHECK(world.rerun() == "Converged"); }
  SUBCASE("outgoing") { CHECK(world.apply(servers({"h1"}), 1min) == "Waiting"); }
  CHECK(world.did({"rewire"}) == Lines{"rewire prod"});
}

TEST_CASE("a host that comes back with a mesh address that another has by now is refused") {
  World world(servers({"h1", "h2"}));
  world.api().remove_node("rack/2");
  world.cloud.host("rack/2").found.mesh_address = world.cloud.host("rack/1").found.mesh_address;
  CHECK(world.rerun() == "Refused");
  CHECK(world.status().risks.at(0).name == "HostLeftOver");
}

TEST_CASE("the pod network cannot change, and its range has to hold the rollout's peak") {
  auto narrow = servers({"h1"});
  narrow.clusters[0].settings.network.pod_range = "10.244.0.0/23";
  World world(narrow);
  const auto change = world.plan(servers({"h1"})).risks.at(0);
  CHECK(change.name == "NetworkChange");
  CHECK(change.message == Naming{"podRange", "from 10.244.0.0/23"});
  narrow.clusters[0].pools = servers({"h2"}).clusters[0].pools;
  CHECK(world.plan(narrow).risks.at(0).name == "NetworkTooSmall");
}

TEST_CASE("S18: renaming a pool does not say that its silent hosts are off") {
  World world(servers({"h1", "h2", "h3"}));
  world.cloud.cut_power("rack/2");
  CHECK(world.apply(prod({hosts("cp", {"c1"}, Role::Control), hosts("shelf", {"h1", "h2", "h3"})})) ==
        "Waiting");
  CHECK(world.did({"power-off", "out-of-service"}) == Lines{});
}

TEST_CASE("S12: a host that is draining when the status is lost keeps its Node and its place in the mesh") {
  World world(servers({"h1", "h2"}));
  world.api().add_pod("scratch", "rack/2");
  world.apply(servers({"h1"}), 1min);
  world.store.records.clear();
  world.cloud.host("rack/1").mesh_outdated = true;
  CHECK(world.rerun(2min) == "Waiting");
  CHECK(world.did({"delete-node", "rewire"}) == Lines{});
  CHECK(wait_of(world, wait_reasons::node_not_ready, "rack/2").message == Naming{"host", "back", "manifest"});
  CHECK(world.apply(servers({"h1", "h2"})) == "Converged");
}

TEST_CASE("the hosts of a renamed pool are not all cordoned at once, which would leave their pods no place") {
  World world(servers({"h1", "h2"}));
  world.api().add_app({.name = "db", .kind = "StatefulSet", .replicas = 3});
  const std::vector pools{hosts("cp", {"c1"}, Role::Control), hosts("shelf", {"h1", "h2"})};
  CHECK(world.apply(prod(pools, {.max_unavailable = 2})) == "Converged");
  CHECK(when(world, "ready shelf/2") < when(world, "cordon rack/1"));
}

}  // namespace repool::test
