// Against real etcd, set up as kubeadm does: TLS, and a certificate asked of clients and peers.
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "etcd/gateway.hpp"
#include "model/text.hpp"
#include "sandbox/control_plane/component.hpp"
#include "sandbox/store/loopback.hpp"
#include "tests/support/harness/retry.hpp"
#include "tests/support/servers/authority.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {
namespace {

class RealMembers {
 public:
  RealMembers() {
    const auto server = authority_.issue("member");
    const auto client = authority_.issue("client");
    folder_.write("ca.crt", authority_.pem());
    folder_.write("member.crt", server.certificate_pem);
    folder_.write("member.key", server.key_pem);
    transport_ = {authority_.pem(), client.certificate_pem, client.key_pem};
  }

  etcd::Peer& add_peer(const std::string& name) {
    return peers[name] = {name, unused_url(), etcd::Endpoint{unused_url(), transport_}};
  }

  // One new etcd cluster.
  void found(const Lines& names, const Lines& flags = {}) {
    Lines initial;
    for (const auto& name : names) initial.push_back(name + '=' + add_peer(name).peer_url);
    for (const auto& name : names) start(name, initial, flags);
    for (const auto& name : names) persist([&] { gateway(name).prove_quorum(); });
  }

  void start(const std::string& name, const Lines& initial, Lines flags) {
    const auto& peer = peers.at(name);
    flags.insert(
        flags.end(),
        {"--name=" + name, "--logger=zap", "--initial-cluster=" + join(initial, ","),
         "--listen-client-urls=" + endpoint(name).url, "--advertise-client-urls=" + endpoint(name).url,
         "--listen-peer-urls=" + peer.peer_url, "--initial-advertise-peer-urls=" + peer.peer_url});
    for (const std::string side : {"--", "--peer-"}) {
      flags.insert(flags.end(), {side + "client-cert-auth", side + "trusted-ca-file=ca.crt",
                                 side + "cert-file=member.crt", side + "key-file=member.key"});
    }
    processes_.try_emplace(name, runtime_, runtime_.binaries.etcd, folder_.path(), name)
        .first->second.start(flags, {"ETCD_UNSUPPORTED_ARCH=arm64"});
  }

  void kill(const std::string& name) { processes_.at(name).kill(); }
  etcd::Endpoint endpoint(const std::string& name) const {
    return peers.at(name).endpoint.value_or(etcd::Endpoint());
  }
  etcd::Gateway gateway(const std::string& name) const { return etcd::Gateway(endpoint(name)); }

  int post(const std::string& name, const std::string& path, const std::string& body) const {
    return http::Client(transport_)
        .send({.method = "POST", .url = endpoint(name).url + path, .body = body})
        .status;
  }

  EtcdMember member(const std::string& name) const {
    const auto all = persist([&] { return port->members(); });
    const auto found = std::ranges::find(all, name, &EtcdMember::name);
    REQUIRE(found != all.end());
    return *found;
  }

  // Whether they come to be as in "a b:unhealthy c:learner:unhealthy".
  bool become(const std::string& expected) const {
    std::string last;
    const bool met = eventually([&] {
      Lines words;
      const auto failure = failure_of([&] {
        for (const auto& each : port->members()) {
          words.push_back(each.name + (each.learner ? ":learner" : "") + (each.healthy ? "" : ":unhealthy"));
        }
      });
      return (last = words.empty() ? failure : join(words, " ")) == expected;
    });
    if (!met) MESSAGE(last);
    return met;
  }

  std::map<std::string, etcd::Peer> peers;
  std::shared_ptr<apply::Etcd> port = etcd::open_etcd([this] {
    std::vector<etcd::Peer> all;
    all.reserve(peers.size());
    for (const auto& [name, peer] : peers) all.push_back(peer);
    return all;
  });

 private:
  // A port looks free until its member has started.
  std::string unused_url() {
    while (true) {
      const int number = sandbox::free_port();
      if (ports_.insert(number).second) return sandbox::loopback_url(number);
    }
  }

  std::set<int> ports_;
  TempDir folder_;
  Authority authority_;
  http::Options transport_;
  sandbox::Runtime runtime_{sandbox::find_binaries(), Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC))};
  std::map<std::string, sandbox::Component> processes_;
};

TEST_CASE_FIXTURE(
    RealMembers,
    "S20, S21: members are measured, led and removed by ID, and only working voters are healthy") {
  found({"a", "b", "c"});
  REQUIRE(become("a b c"));
  CHECK(member("b").peer_url == peers.at("b").peer_url);
  for (const char* name : {"c", "a"}) {
    persist([&] {
      port->move_leader(member(name));
      if (gateway(name).status().leader != member(name).id) throw Unavailable("another member leads");
      CHECK(std::ranges::count(port->members(), true, &EtcdMember::leader) == 1);
    });
  }

  const auto peer_of_c = peers.extract("c").mapped();
  CHECK(become("a b c:unhealthy"));
  peers["c"] = peer_of_c;

  // First in line and its own quorum, as after a kubeadm init on the wrong host.
  found({"0-stray"});
  CHECK(become("a b c"));
  peers["c"].endpoint = endpoint("0-stray");
  peers.erase("0-stray");
  CHECK(become("a b c:unhealthy"));
  peers["c"] = peer_of_c;

  const auto peer_url = add_peer("d").peer_url;
  persist([&] { gateway("a").add_learner(peer_url); });
  CHECK(become("a b c d:learner:unhealthy"));
  Lines initial;
  for (const auto& [name, peer] : peers) initial.push_back(name + '=' + peer.peer_url);
  start("d", initial, {"--initial-cluster-state=existing"});
  persist([&] { gateway("d").status(); });
  CHECK(become("a b c d:learner:unhealthy"));
  CHECK(is_refused_with({"healthy voter"}, [&] { port->move_leader(member("d")); }));
  const auto learner = member("d");
  persist([&] { port->remove_member(learner); });
  CHECK_NOTHROW(persist([&] { port->remove_member(learner); }));
  CHECK_NOTHROW(persist([&] { gateway("a").remove(learner.id); }));
  CHECK(become("a b c"));
  CHECK(eventually([&] {
    return failure_of([&] { port->move_leader(learner); }) ==
           Naming{"Error:", fmt::format("{:x}", learner.id), "leader"};
  }));

  kill("c");
  REQUIRE(become("a b c:unhealthy"));
  // etcd sees the loss of a peer a moment after we do.
  REQUIRE(eventually([&] {
    const auto text =
        http::Client(endpoint("a").transport).send({.url = endpoint("a").url + "/metrics"}).body;
    return text == Containing{fmt::format("Remote=\"{:x}\"}} 0", member("c").id)};
  }));
  const auto needed = member("b");
  std::string refusal;
  eventually([&] {
    persist([&] { port->move_leader(member("a")); });
    refusal = failure_of([&] { port->remove_member(needed); });
    return refusal == Containing{"unhealthy cluster"} || !refusal.starts_with("Unavailable");
  });
  CHECK(refusal == Naming{"Unavailable:", "remove", fmt::format("{:x}", needed.id)});
  CHECK(refusal == Containing{"unhealthy cluster"});
  const auto dead = member("c");
  persist([&] { port->remove_member(dead); });
  REQUIRE(become("a b"));

  kill("b");
  CHECK(failure_of([&] { port->members(); }) == Naming{"Unavailable:", "quorum", "(a:"});
}

TEST_CASE_FIXTURE(
    RealMembers,
    "a lone member gives a whole snapshot, is never removed, and is not healthy under an alarm") {
  found({"a"});
  const std::string needle = "bmVlZGxlLWluLXRoZS1zbmFwc2hvdA==";
  REQUIRE(post("a", "/v3/kv/put",
               fmt::format(R"({{"key":"{}","value":"{}"}})", needle, std::string(200'000, 'A'))) == 200);
  std::string snapshot;
  etcd::stream_snapshot(endpoint("a"), [&](std::string_view piece) { snapshot += piece; });
  CHECK(snapshot.size() > 150'000);
  CHECK(snapshot.size() % 512 == 32);  // How etcd itself tells that the checksum is there.
  CHECK(snapshot.find("needle-in-the-snapshot") != std::string::npos);

  CHECK(is_refused_with({"only one"}, [&] { port->remove_member(member("a")); }));
  REQUIRE(become("a"));
  REQUIRE(post("a", "/v3/maintenance/alarm",
               fmt::format(R"({{"action":"ACTIVATE","memberID":"{}","alarm":"NOSPACE"}})", member("a").id)) ==
          200);
  CHECK(become("a:unhealthy"));

  found({"b"});
  CHECK(eventually([&] {
    return failure_of([&] { port->members(); }) == Naming{"a", "b", "different", "clusters"};
  }));
}

}  // namespace
}  // namespace repool::test
