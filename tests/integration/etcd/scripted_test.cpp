// Answers that a real member gives only by bad luck, or only in another release.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <atomic>

#include "etcd/gateway.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/servers/http_server.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {
namespace {

// Neither fits a double, or a signed number.
constexpr std::uint64_t first_id = 18446744073709551615U;
constexpr std::uint64_t second_id = 18446744073709551613U;

// One of two members, of which the first leads.
Handler scripted_member(std::uint64_t id, int read_status = 200) {
  return [=](Exchange& exchange) {
    const auto path = exchange.request().path();
    if (path == "/v3/kv/range") return exchange.reply(read_status, "{}");
    if (path == "/v3/maintenance/status") {
      return exchange.reply(
          200,
          fmt::format(R"({{"header":{{"cluster_id":"7","member_id":"{}"}},"leader":"{}"}})", id, first_id));
    }
    exchange.reply(200, fmt::format(R"({{"members":[{{"ID":"{}","name":"b","peerURLs":["peer-b"]}},
                                                    {{"ID":"{}","name":"a","peerURLs":["peer-a"]}}]}})",
                                    second_id, first_id));
  };
}

// Until it has been asked for its status so many times, it names `leader` and refuses reads with `refusal`.
Handler member_in_election(std::uint64_t id, int rounds, std::uint64_t leader, const std::string& refusal) {
  return [=, asked = std::make_shared<std::atomic<int>>()](Exchange& exchange) {
    const auto path = exchange.request().path();
    if (path == "/v3/maintenance/status" && ++*asked <= rounds) {
      return exchange.reply(
          200,
          fmt::format(R"({{"header":{{"cluster_id":"7","member_id":"{}"}},"leader":"{}"}})", id, leader));
    }
    if (path == "/v3/kv/range" && *asked <= rounds) {
      return exchange.reply(503, fmt::format(R"({{"code":14,"message":"etcdserver: {}"}})", refusal));
    }
    scripted_member(id)(exchange);
  };
}

std::shared_ptr<apply::Etcd> open_pair(const HttpServer& a, const HttpServer& b) {
  return etcd::open_etcd([&] {
    return std::vector<etcd::Peer>{{"a", "peer-a", etcd::Endpoint{a.url()}},
                                   {"b", "peer-b", etcd::Endpoint{b.url()}}};
  });
}

std::string snapshot_line(const std::string& bytes) {
  return nlohmann::json{{"result", {{"blob", encode_base64(bytes)}}}}.dump() + '\n';
}

TEST_CASE("S20: a member is removed through another, by every bit of its ID") {
  const HttpServer a(scripted_member(first_id));
  const HttpServer b(scripted_member(second_id));
  const auto port = open_pair(a, b);
  const auto members = port->members();
  REQUIRE(members.size() == 2);
  CHECK(members[0] ==
        EtcdMember{.id = first_id, .name = "a", .peer_url = "peer-a", .leader = true, .healthy = true});
  port->remove_member(members[0]);
  CHECK(b.requests().back().path() == "/v3/cluster/member/remove");
  CHECK(b.requests().back().body == R"({"ID":"18446744073709551615"})");
  CHECK(a.requests().back().path() == "/v3/cluster/member/list");
}

TEST_CASE("S19: a member that names a leader is not believed until a read has gone through a quorum") {
  const HttpServer a(scripted_member(first_id));
  const HttpServer cut_off(scripted_member(second_id, 503));
  CHECK_FALSE(open_pair(a, cut_off)->members().at(1).healthy);
  CHECK_THROWS_AS(open_pair(cut_off, cut_off)->members(), Unavailable);
}

TEST_CASE("S19: an election is waited out, and the leader that is reported is the one after it") {
  const std::pair<std::uint64_t, std::string> signs[]{
      {second_id, "leader changed"}, {second_id, "no leader"}, {second_id, "request timed out"}, {0, ""}};
  for (const auto& sign : signs) {
    CAPTURE(sign.second);
    const HttpServer a(member_in_election(first_id, 1, sign.first, sign.second));
    const HttpServer b(member_in_election(second_id, 2, sign.first, sign.second));
    const auto members = open_pair(a, b)->members();
    CHECK(std::ranges::count(members, true, &EtcdMember::healthy) == 2);
    CHECK(members.at(0).leader);
  }
}

TEST_CASE("S29: a member that never finds a leader is given up, and soon if another has a quorum") {
  const HttpServer a(scripted_member(first_id));
  const HttpServer lost(member_in_election(second_id, 1'000'000, 0, ""));
  CHECK_FALSE(open_pair(a, lost)->members().at(1).healthy);
  CHECK(std::ranges::count(lost.requests(), "/v3/maintenance/status", &Received::path) <= 2);
  CHECK(failure_of([&] { open_pair(lost, lost)->members(); }) == Naming{"Unavailable:", "a:", "no leader"});
}

TEST_CASE("S29: a member that hangs, or a server that is not etcd, is only not healthy") {
  const HttpServer a(scripted_member(first_id));
  const HttpServer hanging([](Exchange& exchange) { exchange.hang(); });
  const HttpServer other([](Exchange& exchange) { exchange.reply(200, R"({"header":[1],"members":3})"); });
  for (const auto* b : {&hanging, &other}) {
    const auto members = open_pair(a, *b)->members();
    CHECK(members.at(0).healthy);
    CHECK_FALSE(members.at(1).healthy);
  }
}

TEST_CASE("a refusal that may pass is told from one that will not, whatever its status") {
  const auto refused = [](int status, const std::string& body) {
    const HttpServer server([&](Exchange& exchange) { exchange.reply(status, body); });
    return failure_of([&] { etcd::Gateway({server.url()}).remove(1); });
  };
  CHECK(refused(
            400,
            R"({"code":9,"message":"etcdserver: re-configuration failed due to not enough started members"})")
            .starts_with("Unavailable:"));
  CHECK(refused(403, R"({"code":7,"message":"etcdserver: permission denied"})").starts_with("Error:"));
  CHECK(refused(404, "404 page not found") == Naming{"HTTP status 404"});
  CHECK(refused(404, R"({"code":5,"message":"etcdserver: member not found"})") == "(nothing was thrown)");
}

TEST_CASE("a snapshot counts only if it ends with its own checksum") {
  std::string sum;
  const auto hex = sha256("database");
  for (std::size_t at = 0; at < hex.size(); at += 2)
    sum += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  std::string received;
  const auto outcome = [&](const std::string& body) {
    const HttpServer server([&](Exchange& exchange) {
      exchange.begin_stream();
      for (std::size_t at = 0; at < body.size(); at += 7) exchange.send_chunk(body.substr(at, 7));
      exchange.end_stream();
    });
    return failure_of(
        [&] { etcd::stream_snapshot({server.url()}, [&](std::string_view piece) { received += piece; }); });
  };
  CHECK(outcome(snapshot_line("data") + snapshot_line("base") + snapshot_line(sum)) ==
        "(nothing was thrown)");
  CHECK(received == "database" + sum);
  for (const auto& body :
       {std::string(), snapshot_line("database"), snapshot_line("databose") + snapshot_line(sum)}) {
    CHECK(outcome(body) == Naming{"snapshot", "damaged"});
  }
  CHECK(outcome(snapshot_line("data") + R"({"error":{"code":14,"message":"etcdserver: server stopped"}})") ==
        Containing{"server stopped"});
}

}  // namespace
}  // namespace repool::test
