#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

Lines files_at(git::Repository& repository, const git::Commit& commit, const std::string& path) {
  Lines lines;
  for (const auto& file : repository.read_files(commit, path)) {
    lines.push_back(file.path + (file.problem.empty() ? "=" + file.content : ": " + file.problem));
  }
  return lines;
}

}  // namespace

TEST_CASE("a fetch follows a branch as it moves, also backwards") {
  const Origin origin(each_way());
  const auto first = origin.commit({{"fleet.yaml", "one"}});
  git::Repository repository(origin.options());
  const auto commit = repository.fetch("");
  CHECK(Lines{commit.id, commit.author, commit.subject} ==
        Lines{first, "Ada <ada@example.com>", "Change the pools"});
  CHECK_FALSE(repository.has_moved("", commit));

  const auto second = origin.commit({{"fleet.yaml", "two"}});
  CHECK(repository.has_moved("main", commit));
  CHECK(files_at(repository, repository.fetch("main"), ".") == Lines{"fleet.yaml=two"});
  CHECK(files_at(repository, commit, ".") == Lines{"fleet.yaml=one"});

  origin.git({"update-ref", "refs/heads/main", first, second});
  CHECK(repository.fetch("main").id == first);
}

TEST_CASE("a ref may be a branch, a tag, a full name or a commit ID") {
  const Origin origin(each_way());
  const auto inner = origin.commit({{"a.yaml", "inner"}});
  const auto tagged = origin.commit({{"a.yaml", "tagged"}});
  const auto branch = origin.commit({{"a.yaml", "branch"}}, "refs/heads/feature/x");
  const auto pull = origin.commit({{"a.yaml", "pull"}}, "refs/pull/7/head");
  origin.git({"tag", "light", tagged});
  origin.git({"tag", "--message=Release", "v1", tagged});
  const Files expected{
      {"feature/x", branch}, {"light", tagged},           {"v1", tagged}, {"refs/pull/7/head", pull},
      {inner, inner},        {inner.substr(0, 7), inner}, {pull, pull},   {"HEAD", tagged}};
  for (const auto& entry : expected) {
    CAPTURE(entry.first);
    git::Repository repository(origin.options());
    const auto commit = repository.fetch(entry.first);
    CHECK(commit.id == entry.second);
    CHECK_FALSE(repository.has_moved(entry.first, commit));
  }
}

TEST_CASE("a ref that is missing, ambiguous or no commit is an error that says what to do") {
  const Origin origin;
  CHECK(fetch_error(origin.options()) == Naming{"no branches"});
  const auto first = origin.commit({}, "refs/heads/trunk");
  origin.commit({}, "refs/heads/next");
  CHECK(fetch_error(origin.options()) ==
        Naming{"default branch", origin.bare().string(), "HEAD", "--ref", "next, trunk"});
  CHECK(fetch_error(origin.options(), "trunc") == Naming{"trunc", "no such branch", "--ref", "next, trunk"});
  CHECK(fetch_error(origin.options(), "trunk~1") == Naming{"trunk~1", "no such branch"});
  CHECK(fetch_error(origin.options(), std::string(40, 'e')) == Naming{"pushed"});
  origin.git({"tag", "next", first});
  CHECK(fetch_error(origin.options(), "next") == Naming{"refs/heads/next", "refs/tags/next"});
  origin.git({"tag", "tree", first + "^{tree}"});
  CHECK(fetch_error(origin.options(), "tree") == Naming{"a tree", "commit"});
}

TEST_CASE("a branch that is named like a commit ID does not redirect it") {
  const Origin origin;
  const auto pinned = origin.commit({{"a.yaml", "pinned"}});
  origin.commit({{"a.yaml", "other"}}, "refs/heads/" + pinned);
  CHECK(git::Repository(origin.options()).fetch(pinned).id == pinned);
}

TEST_CASE("S1: a remote that is gone is a failure, however full the cache") {
  const Origin origin(each_way());
  const auto id = origin.commit({{"a.yaml", "one"}});
  git::Repository repository(origin.options());
  const auto status_store = git::open_status_store(repository, {});
  const auto commit = repository.fetch("main");
  CHECK(status_store->read().empty());
  std::filesystem::remove_all(origin.bare());
  CHECK(fails_for_good([&] { repository.fetch("main"); }));
  CHECK(fails_for_good([&] { repository.fetch(id); }));
  CHECK(fails_for_good([&] { repository.has_moved("main", commit); }));
  CHECK(fails_for_good([&] { status_store->read(); }));
}

TEST_CASE("a local repository may be a work tree, a file URL or a relative path, whatever GIT_DIR says") {
  const Origin origin;
  const auto id = origin.commit({{"a.yaml", "one"}});
  const ScopedVariable folder("GIT_DIR", "/no/such");
  const ScopedVariable objects("GIT_OBJECT_DIRECTORY", "/no/such");
  const ScopedVariable protocol("GIT_PROTOCOL", "version=2");
  for (const auto& url :
       Lines{origin.work(), "file://" + origin.bare().string(), std::filesystem::relative(origin.bare())}) {
    auto options = origin.options();
    options.url = url;
    CHECK(git::Repository(options).fetch("").id == id);
  }
}

TEST_CASE("a shallow checkout with a detached HEAD, as CI makes it, can be the remote") {
  const Origin origin;
  origin.commit({{"a.yaml", "one"}});
  origin.commit({{"a.yaml", "two"}});
  auto options = origin.options();
  options.url = origin.folder.path() / "checkout";
  output_of({"git", "clone", "--depth=1", "file://" + origin.bare().string(), options.url});
  origin.git({"-C", options.url, "checkout", "--detach"});
  git::Repository repository(options);
  CHECK(files_at(repository, repository.fetch(""), ".") == Lines{"a.yaml=two"});
  origin.git({"-C", options.url, "commit", "--allow-empty", "--message=Later"});
  CHECK(repository.fetch("").subject == "Later");
}

TEST_CASE("a repository with SHA-256 IDs is refused by name") {
  const Origin origin;
  std::filesystem::remove_all(origin.work());
  output_of({"git", "init", "--object-format=sha256", origin.work()});
  origin.git_in_work({"commit", "--allow-empty", "--message=First"});
  auto options = origin.options();
  options.url = origin.work();
  CHECK(fetch_error(options) == Naming{"SHA-256"});
}

TEST_CASE("a folder gives its YAML and JSON files, sorted, and a file is read whatever its name") {
  const Origin origin;
  origin.commit({{"x/z.yaml", "z"},
                 {"x/deep/er/b.JSON", "b"},
                 {"x/a.yml", ""},
                 {"x/notes.txt", "n"},
                 {"x/.hidden.yaml", "h"},
                 {"x/.github/ci.yaml", "c"},
                 {"other.yaml", "o"}});
  git::Repository repository(origin.options());
  const auto commit = repository.fetch("");
  CHECK(files_at(repository, commit, "./x/") == Lines{"x/a.yml=", "x/deep/er/b.JSON=b", "x/z.yaml=z"});
  CHECK(files_at(repository, commit, "").size() == 4);
  CHECK(files_at(repository, commit, "/x/notes.txt") == Lines{"x/notes.txt=n"});
  CHECK(files_at(repository, commit, "x/.github") == Lines{"x/.github/ci.yaml=c"});
  CHECK(error_of([&] { repository.read_files(commit, "x/y"); }) == Naming{"no file", "x/y", "--path"});
  CHECK(error_of([&] { repository.read_files(commit, "other.yaml/y"); }) ==
        Naming{"other.yaml", "not a folder"});
}

TEST_CASE("S1: links inside the commit are followed, and a file that cannot be read is reported") {
  const Origin origin;
  origin.commit({{"shared/a.txt", "a"},
                 {"more/b.yaml", "b"},
                 {"x/real.yaml", "r"},
                 {"x/large.yaml", std::string(largest_source_file + 1, '#')},
                 {"x/lfs.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"}});
  const Files links{{"x/a.yaml", "../shared/a.txt"},   {"x/more", "../more"},
                    {"x/again.yaml", "real.yaml"},     {"x/self", "."},
                    {"x/absolute.yaml", "/elsewhere"}, {"x/out.yaml", "../../out.yaml"},
                    {"x/gone.yaml", "nothing"},        {"x/loop.yaml", "loop.yaml"},
                    {"x/tool", "/elsewhere"},          {"y", "x/more"}};
  for (const auto& link : links) std::filesystem::create_symlink(link.second, origin.work() / link.first);
  origin.commit({});
  git::Repository repository(origin.options());
  const auto commit = repository.fetch("");
  const auto files = files_at(repository, commit, "x");
  REQUIRE(files.size() == 9);
  CHECK(files[0] == "x/a.yaml=a");
  CHECK(files[1] == Naming{"x/absolute.yaml:", "link", "leads out"});
  CHECK(files[2] == Naming{"x/gone.yaml:", "no file", "x/nothing"});
  CHECK(files[3] == Naming{"x/large.yaml:", "16 MiB"});
  CHECK(files[4] == Naming{"x/lfs.yaml:", "Git LFS"});
  CHECK(files[5] == Naming{"x/loop.yaml:", "circle"});
  CHECK(files[6] == "x/more/b.yaml=b");
  CHECK(files[7] == Naming{"x/out.yaml:", "link", "leads out"});
  CHECK(files[8] == "x/real.yaml=r");
  CHECK(files_at(repository, commit, "y/b.yaml") == Lines{"y/b.yaml=b"});
}

TEST_CASE("a path into a submodule is an error, and a folder's submodules are passed over") {
  const Origin origin;
  const auto id = origin.commit({{"a.yaml", "a"}});
  std::filesystem::create_directory(origin.work() / "vendor");
  origin.git_in_work({"update-index", "--add", "--cacheinfo", "160000," + id + ",vendor"});
  origin.commit({});
  git::Repository repository(origin.options());
  const auto commit = repository.fetch("");
  CHECK(files_at(repository, commit, ".") == Lines{"a.yaml=a"});
  CHECK(error_of([&] { repository.read_files(commit, "vendor/x"); }) == Naming{"vendor", "submodule"});
}

}  // namespace repool::test
