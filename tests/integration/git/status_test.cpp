#include <atomic>
#include <future>

#include "model/text.hpp"
#include "report/status_report.hpp"
#include "status/status_file.hpp"
#include "tests/integration/contract/status_store_contract.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

constexpr const char* status_branch = "refs/heads/repool/status";

Lines status_files(const Origin& origin) {
  return split(origin.git({"ls-tree", "-r", "--name-only", status_branch}), '\n');
}

Lines last_changed(const Origin& origin) {
  return split(origin.git({"diff", "--name-only", "repool/status~", status_branch}), '\n');
}

bool shows_table_of(const Origin& origin, const std::string& file, const Recorded& records) {
  return origin.git({"show", "repool/status:" + file}) == trim(report::status_readme(records));
}

ClusterRecord sandbox_record(const std::string& cluster, const std::string& sandbox) {
  auto record = status_store_record(cluster);
  record.sandbox = sandbox;
  return record;
}

}  // namespace

TEST_CASE("the Git journal keeps the journal's contract") {
  const auto check_over = [](Way way) {
    const Origin origin(way);
    check_status_store_contract(
        [&](const std::string& holder) { return origin.status_store({.holder = holder}); },
        [&](const std::string& cluster) {
          origin.git({"update-ref", "-d", "refs/repool/leases/" + cluster});
        });
  };
  SUBCASE("over a path") { check_over(Way::Path); }
  SUBCASE("over HTTP") { check_over(Way::Http); }
  SUBCASE("over SSH") { check_over(Way::Ssh); }
}

TEST_CASE("S27: status goes on a branch of its own, and an unchanged record makes no commit") {
  const Origin origin;
  const auto source = origin.commit({{"a.yaml", "one"}});
  const auto status_store = origin.status_store();
  const auto lease = must_acquire(*status_store, "prod");
  lease->erase("nothing to erase");
  CHECK(origin.status_log().empty());
  lease->write(status_store_record("prod"), "prod: waiting\n\nSource: abc\n");
  lease->write(status_store_record("prod"), "idle");
  CHECK(origin.git({"log", "--format=%an <%ae> %cn [%P] %B", status_branch}) ==
        "repool <repool@localhost> repool [] prod: waiting\n\nSource: abc");
  CHECK(status_files(origin) == Lines{"README.md", "clusters/prod.json"});
  CHECK(shows_table_of(origin, "README.md", status_store->read()));
  CHECK(origin.git({"rev-parse", "main"}) == source);

  const ScopedVariable name("GIT_AUTHOR_NAME", "Fleet Bot");
  const ScopedVariable email("GIT_AUTHOR_EMAIL", "bot@example.com");
  lease->erase("gone");
  CHECK(origin.git({"log", "-1", "--format=%an <%ae>", status_branch}) == "Fleet Bot <bot@example.com>");
  CHECK(status_files(origin) == Lines{"README.md"});
  CHECK(shows_table_of(origin, "README.md", {}));
  CHECK_NOTHROW(origin.git({"fsck", "--strict"}));
}

TEST_CASE("S27: a commit stands on the remote's tip and changes only its own files") {
  const Origin origin;
  const auto lease = must_acquire(*origin.status_store(), "prod");
  lease->write(status_store_record("prod"), "first");
  const auto rewritten = origin.commit({{"NOTES.md", "ours"}, {"clusters/notes.txt", "ours"}}, status_branch);
  lease->write(status_store_record("prod"), "second");
  CHECK(origin.git({"rev-parse", "repool/status~"}) == rewritten);
  CHECK(last_changed(origin) == Lines{"README.md", "clusters/prod.json"});
}

TEST_CASE("a sandbox's records and leases are kept apart from real ones and from other sandboxes") {
  const Origin origin;
  const auto real = origin.status_store();
  const auto one = origin.status_store({.sandbox_id = "one"});
  const auto real_lease = must_acquire(*real, "prod");
  const auto lease = must_acquire(*one, "prod");
  CHECK(origin.refs("refs/repool") ==
        Lines{"refs/repool/leases/prod", "refs/repool/sandboxes/one/leases/prod"});

  lease->write(sandbox_record("prod", "one"), "sandbox");
  CHECK(status_files(origin) == Lines{"README.md", "sandboxes/one/README.md", "sandboxes/one/prod.json"});
  CHECK(shows_table_of(origin, "README.md", {}));
  CHECK(shows_table_of(origin, "sandboxes/one/README.md", one->read()));
  CHECK(real->read().empty());
  CHECK(origin.status_store({.sandbox_id = "two"})->read().empty());

  CHECK(error_of([&] { real_lease->write(sandbox_record("prod", "one"), "x"); }) ==
        Naming{"prod", "sandbox one"});
  CHECK(error_of([&] { lease->write(status_store_record("prod"), "x"); }) ==
        Naming{"prod", "outside", "sandbox"});
  real_lease->write(status_store_record("prod"), "real");
  lease->erase("sandbox is gone");
  CHECK(last_changed(origin) == Lines{"sandboxes/one/README.md", "sandboxes/one/prod.json"});
  CHECK(status_files(origin) == Lines{"README.md", "clusters/prod.json"});
}

TEST_CASE("a record that is damaged or out of place fails a read, but not another cluster's write") {
  const Origin origin;
  Files files;
  SUBCASE("damaged") { files = {{"clusters/stage.json", "{"}}; }
  SUBCASE("renamed") {
    files = {{"clusters/stage.json", report::encode_record(status_store_record("test"))}};
  }
  SUBCASE("from a sandbox") {
    files = {{"clusters/stage.json", report::encode_record(sandbox_record("stage", "one"))}};
  }
  SUBCASE("a folder") { files = {{"clusters/stage.json/x", ""}}; }
  origin.commit(files, status_branch);
  const auto status_store = origin.status_store();
  CHECK(error_of([&] { status_store->read(); }) == Naming{"clusters/stage.json"});
  must_acquire(*status_store, "prod")->write(status_store_record("prod"), "prod");
  CHECK(last_changed(origin) == Lines{"README.md", "clusters/prod.json"});
}

TEST_CASE("S27: a rejected push is a failure that quotes the hook") {
  const Origin origin(each_way());
  const auto lease = must_acquire(*origin.status_store(), "prod");
  origin.hook("pre-receive", "if grep -q refs/heads/; then echo 'frozen until Monday' >&2; exit 1; fi");
  const auto write = [&] { lease->write(status_store_record("prod"), "refused"); };
  CHECK(error_of(write) ==
        Naming{"rejected", "refs/heads/repool/status", "pre-receive hook declined", "frozen until Monday"});
  CHECK(fails_for_good(write));
  CHECK(origin.status_log().empty());
}

TEST_CASE("S27: a branch that is in the way of the status branch is named") {
  const Origin origin;
  origin.commit({}, "refs/heads/repool");
  CHECK(error_of([&] {
          must_acquire(*origin.status_store(), "prod")->write(status_store_record("prod"), "x");
        }) == Containing{"'refs/heads/repool' exists"});
}

TEST_CASE("S27: a commit that lands between the listing and the push is built upon") {
  Origin origin(Way::Http);
  const auto lease = must_acquire(*origin.status_store({.lease_ttl = 1h}), "prod");
  lease->write(status_store_record("prod"), "first");
  const auto rival = must_acquire(
      *status_store_at({.url = origin.bare(), .cache_dir = origin.options().cache_dir}), "stage");
  origin.http->intercept([&](const Received& request, const auto& serve) {
    if (is_push(request)) rival->write(status_store_record("stage"), "rival");
    return serve();
  });
  lease->write(status_store_record("prod", "later"), "second");
  origin.http->intercept({});
  CHECK(origin.status_log() == Lines{"second", "rival", "first"});
  CHECK(origin.status_store()->read().size() == 2);
}

TEST_CASE("S27: no commit is lost among racing writers") {
  const auto way = each_way();
  const Origin origin(way);
  const std::size_t count = way == Way::Ssh ? 3 : 8;
  // Half of them share a status store, as the clusters of one process do.
  const std::shared_ptr shared = origin.status_store();
  std::vector<std::future<void>> writers;
  Recorded expected;
  for (std::size_t index = 0; index < count; ++index) {
    const auto name = "cluster-" + std::to_string(index);
    expected[name] = status_store_record(name, "second");
    writers.push_back(std::async(std::launch::async,
                                 [name, status_store = index % 2 == 0 ? shared : origin.status_store()] {
                                   const auto lease = must_acquire(*status_store, name);
                                   for (const auto* step : {"first", "second"})
                                     lease->write(status_store_record(name, step), step);
                                 }));
  }
  for (auto& writer : writers) CHECK_NOTHROW(writer.get());
  CHECK((origin.status_store()->read() == expected));
  CHECK(origin.status_log().size() == 2 * count);
  CHECK(shows_table_of(origin, "README.md", expected));
}

TEST_CASE("S25: a push whose request or reply is lost makes exactly one commit") {
  Origin origin(Way::Http);
  const auto lease = must_acquire(*origin.status_store({.lease_ttl = 1h}), "prod");
  bool lands = false;
  SUBCASE("the request") {}
  SUBCASE("the reply") { lands = true; }
  const auto pushes = std::make_shared<std::atomic<int>>();
  origin.http->intercept([=](const Received& request, const auto& serve) -> std::string {
    if (!is_push(request) || ++*pushes > 1) return serve();
    if (lands) serve();
    return "";
  });
  lease->write(status_store_record("prod"), "once");
  CHECK(*pushes == (lands ? 1 : 2));
  CHECK(origin.status_log() == Lines{"once"});
}

TEST_CASE("S25: pushes that arrive twice, as libcurl or a proxy may send them, count once") {
  Origin origin(Way::Http);
  origin.http->intercept([](const Received& request, const auto& serve) {
    if (is_push(request)) serve();
    return serve();
  });
  must_acquire(*origin.status_store(), "prod")->write(status_store_record("prod"), "once");
  CHECK(origin.status_log() == Lines{"once"});
  CHECK(origin.refs("refs/repool").empty());
}

TEST_CASE("after a stop the status is still written and the lease freed, but nothing is fetched") {
  const Origin origin(each_way());
  origin.commit({});
  std::stop_source stop;
  auto options = origin.options();
  options.stop = stop.get_token();
  git::Repository repository(options);
  const auto status_store = git::open_status_store(repository, {});
  auto lease = must_acquire(*status_store, "prod");
  stop.request_stop();
  CHECK(error_of([&] { repository.fetch(""); }) == Naming{"stopped"});
  lease->write(status_store_record("prod"), "stopped");
  CHECK(status_store->read().size() == 1);
  lease.reset();
  CHECK(origin.refs("refs/repool").empty());
  CHECK(error_of([&] { status_store->read(); }) == Naming{"stopped"});
}

TEST_CASE("a stop makes a write that hangs start empty, rather than fail or go on waiting") {
  Origin origin(Way::Http);
  std::stop_source stop;
  auto options = origin.options();
  options.stop = stop.get_token();
  options.timeout = 1h;
  const auto lease = must_acquire(*status_store_at(options, {.lease_ttl = 1h}), "prod");
  origin.http->intercept([stop](const Received& request, const auto& serve) {
    return is_push(request) && stop.request_stop() ? GitHttpServer::silence : serve();
  });
  lease->write(status_store_record("prod"), "last words");
  CHECK(origin.status_log() == Lines{"last words"});
}

}  // namespace repool::test
