#include <fcntl.h>
#include <sys/file.h>

#include <atomic>
#include <future>

#include "tests/integration/contract/status_store_contract.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

std::filesystem::path store_in(const git::RemoteOptions& options, const std::string& name) {
  return std::filesystem::directory_iterator(options.cache_dir)->path() / name;
}

std::string only_content(git::Repository& repository, const git::Commit& commit) {
  return repository.read_files(commit, ".").at(0).content;
}

}  // namespace

TEST_CASE("an unchanged remote costs one request for each question, also in a later run") {
  Origin origin(Way::Http);
  origin.commit({{"a.yaml", "one"}});
  const auto options = origin.options();
  git::Repository(options).fetch("");
  must_acquire(*status_store_at(options), "prod")->write(status_store_record("prod"), "first");

  git::Repository repository(options);
  const auto status_store = git::open_status_store(repository, {.lease_ttl = 1h});
  const auto lease = must_acquire(*status_store, "prod");
  origin.http->take_requests();
  const auto commit = repository.fetch("");
  CHECK(only_content(repository, commit) == "one");
  CHECK_FALSE(repository.has_moved("", commit));
  CHECK(status_store->read().size() == 1);
  lease->confirm();
  lease->write(status_store_record("prod"), "unchanged");
  CHECK(origin.http->take_requests().size() == 5);
  lease->write(status_store_record("prod", "changed"), "changed");
  CHECK(origin.http->take_requests().size() == 2);
}

TEST_CASE("a later fetch brings only what is new, however many status commits came between") {
  Origin origin(Way::Http);
  origin.commit({{"large.txt", random_hex(100'000)}});
  git::Repository repository(origin.options());
  repository.fetch("");
  const auto lease = must_acquire(*git::open_status_store(repository, {}), "prod");
  for (int count = 0; count < 21; ++count)
    lease->write(status_store_record("prod", std::to_string(count)), "status");
  const auto id = origin.commit({{"a.yaml", "one"}});
  const auto sent = std::make_shared<std::atomic<std::size_t>>();
  origin.http->intercept([sent](const auto&, const auto& serve) {
    auto answer = serve();
    *sent += answer.size();
    return answer;
  });
  CHECK(repository.fetch("").id == id);
  CHECK(*sent < 10'000);
}

TEST_CASE("a damaged cache is replaced, in the middle of a run too") {
  const Origin origin;
  origin.commit({{"a.yaml", "one"}});
  const auto options = origin.options();
  git::Repository repository(options);
  const auto status_store = git::open_status_store(repository, {});
  const auto commit = repository.fetch("");
  const auto lease = must_acquire(*status_store, "prod");
  lease->write(status_store_record("prod"), "first");

  std::string part;
  SUBCASE("packs") { part = ".pack"; }
  SUBCASE("indexes") { part = ".idx"; }
  SUBCASE("all objects") { part = "/objects/"; }
  SUBCASE("refs") { part = "/refs/"; }
  SUBCASE("configuration") { part = "/config"; }
  SUBCASE("every file") { part = "/"; }
  for (const auto& file : files_below(options.cache_dir)) {
    if (file.string() == Containing{part}) write_file(file, "[ garbage");
  }
  CHECK(only_content(repository, commit) == "one");
  origin.commit({{"a.yaml", "two"}});
  CHECK(only_content(repository, repository.fetch("")) == "two");
  CHECK(status_store->read().size() == 1);
  lease->write(status_store_record("prod", "later"), "second");
  CHECK(origin.status_log() == Lines{"second", "first"});
}

TEST_CASE("S25: a folder of records that the cache has lost does not read as empty") {
  const Origin origin;
  const auto options = origin.options();
  const auto status_store = status_store_at(options);
  must_acquire(*status_store, "prod")->write(status_store_record("prod"), "first");
  const auto id = origin.git({"rev-parse", "repool/status:clusters"});
  REQUIRE(
      std::filesystem::remove(store_in(options, "status.git") / "objects" / id.substr(0, 2) / id.substr(2)));
  CHECK(status_store->read().size() == 1);
}

TEST_CASE("S25: what a killed process leaves in the cache blocks nothing and is swept") {
  const Origin origin;
  origin.commit({{"a.yaml", "one"}});
  const auto options = origin.options();
  git::Repository(options).fetch("");
  for (const auto& file : files_below(options.cache_dir)) write_file(file.string() + ".lock", "");
  const auto half_a_pack = store_in(options, "source.git") / "objects/pack/pack_git2_123456";
  write_file(half_a_pack, "PACK");
  const auto id = origin.commit({{"a.yaml", "two"}});
  CHECK(git::Repository(options).fetch("").id == id);
  CHECK_FALSE(std::filesystem::exists(half_a_pack));
}

TEST_CASE("the cache's files do not pile up, and earlier commits stay readable") {
  const Origin origin;
  const auto options = origin.options();
  git::Repository repository(options);
  origin.commit({{"a.yaml", "first"}});
  const auto first = repository.fetch("");
  for (int count = 0; count < 24; ++count) {
    origin.commit({{"a.yaml", std::to_string(count)}});
    CHECK(only_content(repository, repository.fetch("")) == std::to_string(count));
  }
  CHECK(files_below(store_in(options, "source.git") / "objects").size() < 20);

  const auto status_store = git::open_status_store(repository, {});
  const auto lease = must_acquire(*status_store, "prod");
  // Stray objects stand for the commits of many runs.
  for (const std::string name : {"status.git", "leases.git"}) {
    lease->write(status_store_record("prod", name), "status");
    Lines command{"git", "--git-dir", store_in(options, name), "hash-object", "-w"};
    for (int count = 0; count < 300; ++count) {
      command.push_back(origin.folder.write("blobs/" + std::to_string(count), std::to_string(count)));
    }
    output_of(command);
    lease->confirm();
    CHECK(status_store->read().at("prod").message == name);
    CHECK(files_below(store_in(options, name) / "objects").size() < 20);
  }
  std::filesystem::rename(origin.bare(), origin.folder.path() / "away");
  CHECK(only_content(repository, first) == "first");
  std::filesystem::rename(origin.folder.path() / "away", origin.bare());
}

TEST_CASE("many users may start on one empty cache at once") {
  const Origin origin;
  const auto id = origin.commit({{"a.yaml", "one"}});
  const auto options = origin.options();
  std::vector<std::future<std::string>> users(6);
  for (auto& user : users) {
    user = std::async(std::launch::async, [&] {
      git::Repository repository(options);
      return only_content(repository, repository.fetch(id));
    });
  }
  for (auto& user : users) CHECK(user.get() == "one");
}

TEST_CASE("S29: the wait for a cache that another process has locked ends") {
  const Origin origin;
  origin.commit({});
  auto options = origin.options();
  git::Repository(options).fetch("");
  const Descriptor lock(open(store_in(options, "source.git.flock").c_str(), O_RDWR | O_CLOEXEC));
  REQUIRE(flock(lock.get(), LOCK_EX) == 0);
  options.timeout = 50ms;
  CHECK(fetch_error(options) == Naming{"another process", "50ms", "--cache-dir"});
}

TEST_CASE("a cache that cannot be written is an error that names the flag") {
  const Origin origin;
  auto options = origin.options();
  options.cache_dir = origin.folder.write("a-file", "") / "cache";
  CHECK(fetch_error(options) == Naming{"--cache-dir"});
}

}  // namespace repool::test
