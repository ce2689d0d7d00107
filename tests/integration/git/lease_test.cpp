#include <atomic>
#include <future>
#include <latch>
#include <set>

#include "tests/integration/contract/status_store_contract.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

constexpr const char* prod_lease = "refs/repool/leases/prod";

// Puts a commit at the lease's ref, as another reconciler would, and returns its ID.
std::string plant_lease(const Origin& origin, const std::string& message, Time written = system_now()) {
  auto id = output_of({"env", "GIT_COMMITTER_DATE=" + format_time(written), "git", "-C", origin.bare(), "-c",
                       "user.name=Planter", "-c", "user.email=planter@example.com", "commit-tree", "-m",
                       message, origin.git({"mktree"})});
  origin.git({"update-ref", prod_lease, id});
  return id;
}

std::string claim_until(Time expires) {
  return "Lease on prod\n\nHolder: planted\nExpires: " + format_time(expires);
}

// Whether the lease outlived its first term, with nobody but its own thread to keep it.
bool outlives_its_term(const Origin& origin, apply::Lease& lease) {
  std::set<std::string> seen;
  return eventually([&] {
    lease.check();
    seen.insert(origin.git({"rev-parse", prod_lease}));
    return seen.size() > 4;
  });
}

}  // namespace

TEST_CASE("S28: of racing reconcilers exactly one gets the lease") {
  const Origin origin(each_way());
  constexpr int racers = 5;
  for (const bool over_an_expired_one : {false, true}) {
    if (over_an_expired_one) plant_lease(origin, claim_until(system_now() - 1s));
    std::latch start(racers);
    std::vector<std::future<std::variant<std::unique_ptr<apply::Lease>, apply::LeaseHolder>>> races(racers);
    for (auto& race : races) {
      race = std::async(std::launch::async, [&start, status_store = origin.status_store({.holder = "twin"})] {
        start.arrive_and_wait();
        return status_store->acquire("prod");
      });
    }
    for (const auto& race : races) race.wait();
    int winners = 0;
    for (auto& race : races) winners += race.get().index() == 0 ? 1 : 0;
    CHECK(winners == 1);
    CHECK(origin.refs("refs/repool").empty());
  }
}

TEST_CASE("S28: taking and freeing swap only the ID that was seen") {
  Origin origin(Way::Http);
  const auto status_store = origin.status_store({.lease_ttl = 1h});
  std::unique_ptr<apply::Lease> lease;
  SUBCASE("taking a free one") {}
  SUBCASE("taking an expired one") { plant_lease(origin, claim_until(system_now() - 1s)); }
  SUBCASE("freeing") { lease = must_acquire(*status_store, "prod"); }
  origin.http->intercept([&](const Received& request, const auto& serve) {
    if (is_push(request)) plant_lease(origin, claim_until(system_now() + 1h));
    return serve();
  });
  lease.reset();
  CHECK(holder_of(*status_store, "prod") == "planted");
  CHECK(origin.git({"log", prod_lease}) == Containing{"Holder: planted"});
}

TEST_CASE("S28, S34: a lease is taken over once it has been seen unrenewed for its term, whatever its date") {
  const Origin origin;
  const auto options = origin.options();
  const Time now = std::chrono::floor<std::chrono::seconds>(system_now());
  constexpr Duration year = 24h * 365;
  SUBCASE("by a clock that agrees") { plant_lease(origin, claim_until(now + 2s), now); }
  SUBCASE("by a clock that is a year ahead") {
    plant_lease(origin, claim_until(now + year + 2s), now + year);
  }
  SUBCASE("by a clock that is a year behind") {
    plant_lease(origin, claim_until(now - year + 2s), now - year);
  }
  SUBCASE("with a term that no holder can ask for") { plant_lease(origin, claim_until(now + year), now); }
  const auto start = std::chrono::steady_clock::now();
  // Each is another run's status store, on the same cache.
  CHECK(eventually(
      [&] { return holder_of(*status_store_at(options, {.lease_ttl = 2s}), "prod") == "nobody"; }));
  CHECK((std::chrono::steady_clock::now() - start >= 2s - 1ms));
}

TEST_CASE("S34: a holder's own term counts, and each renewal begins it anew") {
  const Origin origin;
  const auto status_store = origin.status_store({.lease_ttl = 2s});
  const auto time_left = [&] {
    return std::get<apply::LeaseHolder>(status_store->acquire("prod")).expires - system_now();
  };
  const Time slow_clock = system_now() - 5h;
  plant_lease(origin, claim_until(slow_clock + 1h), slow_clock);
  CHECK(eventually([&] { return time_left() < 1h - 3s; }));
  plant_lease(origin, claim_until(slow_clock + 2h), slow_clock + 1h);
  CHECK((time_left() > 1h - 3s));
}

TEST_CASE("S28: a lease renews itself while a fetch hangs and replies are lost") {
  Origin origin(Way::Http);
  std::stop_source stop;
  auto options = origin.options();
  options.stop = stop.get_token();
  git::Repository repository(options);
  origin.http->intercept([](const Received& request, const auto& serve) -> std::string {
    if (request.target.ends_with("upload-pack")) return GitHttpServer::silence;
    const auto answer = serve();
    return is_push(request) ? "" : answer;
  });
  auto fetch = std::async(std::launch::async, [&] { return error_of([&] { repository.fetch(""); }); });
  auto lease = must_acquire(*git::open_status_store(repository, {.lease_ttl = 4s}), "prod");
  CHECK(outlives_its_term(origin, *lease));
  stop.request_stop();
  CHECK(fetch.get() == Naming{"stopped"});
  lease.reset();
  CHECK(origin.refs("refs/repool").empty());
}

TEST_CASE("a remote whose hooks are slow is given the time that a renewal needs") {
  const Origin origin;
  origin.hook("pre-receive", "sleep 1.6");
  const auto lease = must_acquire(*origin.status_store({.lease_ttl = 9s}), "prod");
  const auto first = origin.git({"rev-parse", prod_lease});
  CHECK(eventually([&] {
    lease->check();
    return origin.git({"rev-parse", prod_lease}) != first;
  }));
  origin.hook("pre-receive", "");
}

TEST_CASE("S28: a holder that is cut off gives up before the lease expires for others") {
  Origin origin(Way::Http);
  std::promise<Time> lost;
  const auto lease = must_acquire(
      *origin.status_store({.lease_ttl = 5s, .on_lost = [&] { lost.set_value(system_now()); }}), "prod");
  origin.http->go_silent();
  const auto when = lost.get_future().get();
  const auto claim = origin.git({"log", "--format=%(trailers:key=Expires,valueonly)", prod_lease});
  CHECK((when < parse_time(claim).value()));
  origin.http->intercept({});
  CHECK(error_of([&] { lease->check(); }) == Naming{"prod", "not renewed"});
  CHECK_THROWS_AS(lease->write(status_store_record("prod"), "late"), apply::LeaseLost);
  CHECK(origin.status_log().empty());
}

TEST_CASE("S28: a lease that is stolen is noticed unasked, and the thief's is left alone") {
  const Origin origin;
  std::atomic<int> calls = 0;
  auto lease = must_acquire(*origin.status_store({.lease_ttl = 3s, .on_lost = [&] { ++calls; }}), "prod");
  const auto thief = plant_lease(origin, claim_until(system_now() + 1h));
  CHECK(eventually([&] { return calls > 0; }));
  CHECK(error_of([&] { lease->check(); }) == Naming{"prod", "another reconciler"});
  lease.reset();
  CHECK(calls == 1);
  CHECK(origin.git({"rev-parse", prod_lease}) == thief);
}

TEST_CASE("a remote that does not answer leaves the lease unconfirmed, but not lost") {
  Origin origin(Way::Http);
  const auto lease = must_acquire(*origin.status_store(), "prod");
  origin.http->intercept([](const auto&, const auto&) { return http_answer(502); });
  CHECK_THROWS_AS(lease->confirm(), Unavailable);
  origin.http->intercept({});
  CHECK_NOTHROW(lease->confirm());
}

TEST_CASE("S29: freeing a lease does not wait long for a silent remote") {
  Origin origin(Way::Http);
  auto options = origin.options();
  options.timeout = 1h;
  auto lease = must_acquire(*status_store_at(options), "prod");
  origin.http->go_silent();
  const auto freed = std::async(std::launch::async, [&] { lease.reset(); });
  CHECK(freed.wait_for(90s) == std::future_status::ready);
}

TEST_CASE("where refs may not be deleted, a freed lease is left as an expired one") {
  const Origin origin;
  origin.hook("update", "[ $3 != " + std::string(40, '0') + " ]");
  must_acquire(*origin.status_store(), "prod");
  CHECK(origin.refs("refs/repool") == Lines{prod_lease});
  CHECK(holder_of(*origin.status_store(), "prod") == "nobody");
}

TEST_CASE("S28: a lease that the remote rejects, or that cannot be understood, is not taken") {
  const Origin origin;
  origin.hook("pre-receive", "echo 'only branches here' >&2; exit 1");
  CHECK(error_of([&] { origin.status_store()->acquire("prod"); }) == Containing{"only branches here"});
  plant_lease(origin, "Something else");
  CHECK(error_of([&] { origin.status_store()->acquire("prod"); }) ==
        Naming{"git push URL :refs/repool/leases/prod"});
}

TEST_CASE("names and times that cannot work are refused") {
  const Origin origin;
  for (const auto* name : {"", "a/b", "..", "a:b", "a.lock", "a b", "*"}) {
    CHECK(error_of([&] { origin.status_store()->acquire(name); }) ==
          Naming{"cluster name", '"' + std::string(name) + '"', "Git ref"});
  }
  CHECK(error_of([&] { origin.status_store({.sandbox_id = "../x"}); }) == Naming{"sandbox ID", "../x"});
  CHECK(error_of([&] { origin.status_store({.lease_ttl = 1999ms}); }) == Naming{"--lease-ttl", "2s"});
  CHECK(fetch_error({.url = origin.bare(), .timeout = 0s}) == Naming{"--git-timeout"});
}

}  // namespace repool::test
