#include "model/text.hpp"
#include "support/http/client.hpp"
#include "support/process/process.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

constexpr const char* pull_ref = "refs/pull/7/head";

std::string pool_counts(int first, int last) {
  return "first: " + std::to_string(first) +
         "\nalpha: a\nbeta: b\ngamma: c\ndelta: d\nepsilon: e\nzeta: f\nlast: " + std::to_string(last) + "\n";
}

// Commits `start`, then from there a pull request and a newer main. The work tree ends on main.
void diverge(const Origin& origin, const Files& start, const Files& pull, const Files& main) {
  const auto fork = origin.commit(start);
  origin.commit(pull, pull_ref);
  origin.git_in_work({"reset", "--hard", fork});
  origin.commit(main);
}

Lines in_lines(const git::Merge& merge) {
  Lines lines;
  for (const auto& path : merge.conflicts) lines.push_back("conflict: " + path);
  for (const auto& file : merge.files) lines.push_back(file.path + "=" + file.content + file.problem);
  return lines;
}

Lines merged_pull(const git::RemoteOptions& options, const std::string& path = ".") {
  git::Repository repository(options);
  const auto head = repository.fetch(pull_ref);
  return in_lines(repository.read_merged(head, repository.fetch("main"), path));
}

std::filesystem::path source_store(const git::RemoteOptions& options) {
  return std::filesystem::directory_iterator(options.cache_dir)->path() / "source.git";
}

}  // namespace

TEST_CASE("a merge holds the changes of both sides, follows a rename and stores no object") {
  const Origin origin;
  diverge(origin, {{"pools/a.yaml", pool_counts(1, 1)}, {"other.yaml", "x"}},
          {{"pools/a.yaml", pool_counts(2, 1)}, {"pools/new.yaml", "new"}},
          {{"pools/a.yaml", pool_counts(1, 3)}});
  origin.git_in_work({"mv", "pools/a.yaml", "pools/b.yaml"});
  origin.commit({});
  const auto options = origin.options();
  git::Repository repository(options);
  const auto head = repository.fetch(pull_ref);
  const auto base = repository.fetch("main");
  const auto objects = files_below(source_store(options) / "objects");
  const Lines expected{"pools/b.yaml=" + pool_counts(2, 3), "pools/new.yaml=new"};
  CHECK(in_lines(repository.read_merged(head, base, "./pools/")) == expected);
  CHECK(files_below(source_store(options) / "objects") == objects);
  CHECK(error_of([&] { repository.read_merged(head, base, "none"); }) == Naming{"no file", "none"});

  std::filesystem::remove_all(options.cache_dir);
  CHECK(in_lines(repository.read_merged(head, base, "pools")) == expected);
}

TEST_CASE("a merge lists every conflict in the repository, and then no file") {
  const Origin origin;
  diverge(origin, {{"pools/a.yaml", "1"}, {"gone.txt", "1"}, {"pools/calm.yaml", "1"}},
          {{"pools/a.yaml", "2"}, {"gone.txt", "2"}, {"README", "2"}},
          {{"pools/a.yaml", "3"}, {"README", "3"}});
  origin.git_in_work({"rm", "gone.txt"});
  origin.commit({});
  CHECK(merged_pull(origin.options(), "pools") ==
        Lines{"conflict: README", "conflict: gone.txt", "conflict: pools/a.yaml"});
}

TEST_CASE("a merge of a commit with its ancestor gives the newer one, and without an ancestor is an error") {
  const Origin origin;
  origin.commit({{"a.yaml", "old"}});
  origin.commit({{"a.yaml", "new"}}, pull_ref);
  CHECK(merged_pull(origin.options()) == Lines{"a.yaml=new"});
  origin.git({"update-ref", "refs/heads/main", pull_ref});
  CHECK(merged_pull(origin.options()) == Lines{"a.yaml=new"});
  origin.commit({{"a.yaml", "newer"}});
  CHECK(merged_pull(origin.options()) == Lines{"a.yaml=newer"});
  origin.git_in_work({"checkout", "--orphan", "apart"});
  origin.commit({{"a.yaml", "apart"}}, pull_ref);
  CHECK(failure_of([&] { merged_pull(origin.options()); }) == Naming{"no history"});
}

TEST_CASE("S30: a merge uses no driver or filter that the repository names") {
  const Origin origin;
  diverge(origin, {{"a.yaml", pool_counts(1, 1)}, {"b.yaml", "1\n"}},
          {{"a.yaml", pool_counts(2, 1)},
           {"b.yaml", "2\n"},
           {".gitattributes", "a.yaml merge=own filter=own\nb.yaml merge=union\n"}},
          {{"a.yaml", pool_counts(1, 3)}, {"b.yaml", "3\n"}});
  const auto mark = origin.folder.path() / "ran";
  for (const char* setting : {"merge.own.driver", "filter.own.clean", "filter.own.smudge"})
    origin.git({"config", setting, "touch " + shell_word(mark.string())});
  CHECK(merged_pull(origin.options()) == Lines{"conflict: b.yaml"});
  CHECK_FALSE(std::filesystem::exists(mark));
}

TEST_CASE("a merge refuses a small commit that unfolds into a vast tree") {
  const Origin origin;
  const auto fork = origin.commit({{"a.yaml", "1"}});
  origin.commit({{"a.yaml", "2"}});
  auto tree = origin.git({"rev-parse", "main^{tree}"});
  for (int level = 0; level < 3; ++level) {
    std::string entries;
    for (int name = 0; name < 101; ++name)
      entries += "040000 tree " + tree + "\t" + std::to_string(name) + "\n";
    tree = std::string(trim(run_process({{"git", "-C", origin.bare(), "mktree"}}, 120s, entries).output));
  }
  origin.git({"update-ref", pull_ref, origin.git({"commit-tree", "-p", fork, "-m", "Vast", tree})});
  CHECK(error_of([&] { merged_pull(origin.options()); }) == Naming{"million files"});
}

TEST_CASE("a cache that has seen many merges starts afresh, but not between two fetches") {
  const Origin origin;
  diverge(origin, {{"a.yaml", "1"}}, {{"a.yaml", "2"}}, {{"b.yaml", "3"}});
  const auto options = origin.options();
  git::Repository repository(options);
  const auto head = repository.fetch(pull_ref);
  const auto proposals = source_store(options) / "proposals";
  std::filesystem::create_directory(proposals);
  for (int earlier = 0; earlier < 201; ++earlier) write_file(proposals / std::to_string(earlier), "");
  origin.git({"update-ref", "-d", pull_ref});
  CHECK(in_lines(repository.read_merged(head, repository.fetch("main"), ".")) ==
        Lines{"a.yaml=2", "b.yaml=3"});
  CHECK(files_below(proposals).size() == 202);

  git::Repository(options).fetch("main");
  CHECK_FALSE(std::filesystem::exists(proposals));
  CHECK(fetch_error(options, head.id) == Naming{"pushed"});
}

TEST_CASE("has_path tells a missing path from one that cannot be read") {
  const Origin origin;
  std::filesystem::create_directory_symlink("pools", origin.work() / "link");
  std::filesystem::create_symlink("nowhere", origin.work() / "broken");
  origin.commit({{"pools/a.yaml", "1"}});
  git::Repository repository(origin.options());
  const auto commit = repository.fetch("");
  Lines found;
  for (const char* path : {"", "/pools/", "pools/a.yaml", "link/a.yaml", "broken", "none", "none/a.yaml",
                           "link/b.yaml", "pools/a.yaml/x"}) {
    if (repository.has_path(commit, path)) found.emplace_back(path);
  }
  CHECK(found == Lines{"", "/pools/", "pools/a.yaml", "link/a.yaml", "broken"});
}

TEST_CASE("only a checkout with an origin has an upstream") {
  const Origin origin;
  origin.commit({});
  origin.git({"remote", "add", "origin", "/elsewhere"});
  for (const std::string& url :
       Lines{origin.work(), origin.bare(), origin.work() / "none", "http://127.0.0.1/x.git"})
    CHECK_FALSE(git::upstream_of(url));

  origin.git_in_work({"remote", "add", "origin", "../origin.git"});
  origin.git_in_work({"remote", "set-url", "--add", "origin", "/mirror"});
  const auto linked = origin.folder.path() / "linked";
  origin.git_in_work({"worktree", "add", "--detach", linked});
  origin.git_in_work({"sparse-checkout", "set", "pools"});
  for (const std::string& url : Lines{origin.work(), origin.work() / ".git", "file://" + linked.string()})
    CHECK(git::upstream_of(url).value_or("") == std::filesystem::canonical(origin.bare()).string());
}

TEST_CASE(
    "S30: a stale branch is merged through the upstream of a depth-1 checkout, whose login is never shown") {
  const Origin origin(Way::Http);
  diverge(origin, {{"a.yaml", pool_counts(1, 1)}}, {{"a.yaml", pool_counts(2, 1)}},
          {{"a.yaml", pool_counts(1, 3)}});
  const auto plain_url = origin.options().url;
  auto url = plain_url;
  url.insert(7, "gitlab-ci-token:" + http::escape(GitHttpServer::token) + "@");
  const auto job = origin.folder.path() / "job";
  output_of({"git", "clone", "--template=", "--depth=1", url, job});
  output_of({"git", "-C", job, "fetch", "--depth=1", "origin", std::string(pull_ref) + ":" + pull_ref});
  output_of({"git", "-C", job, "checkout", "--detach", pull_ref});
  origin.commit({{"b.yaml", "later"}});

  git::RemoteOptions options{.url = job, .cache_dir = origin.options().cache_dir};
  CHECK(error_of([&] { merged_pull(options); }) == Naming{"shallow clone"});

  options.url = git::upstream_of(job).value_or("");
  CHECK(git::Repository(options).display_url() == plain_url);
  CHECK(merged_pull(options) == Lines{"a.yaml=" + pool_counts(2, 3), "b.yaml=later"});
  CHECK(fetch_error(options, "none") == Naming{"none", plain_url + ":"});
  for (const auto& file : files_below(options.cache_dir))
    CHECK_FALSE(read_file(file) == Containing{"s3cret"});
}

}  // namespace repool::test
