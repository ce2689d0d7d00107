#include "support/process/process.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

Lines tree_at(const Origin& origin, const std::string& folder) {
  git::Repository repository(origin.options());
  Lines lines;
  for (const auto& file : repository.read_tree(repository.fetch(""), folder))
    lines.push_back(file.path + (file.problem.empty() ? "=" + file.content : ": " + file.problem));
  return lines;
}

// A tree of `count` entries that are all this object. `kind` is "040000 tree" or "100644 blob".
std::string tree_of_copies(const Origin& origin, const std::string& kind, const std::string& id, int count,
                           const std::string& name = "") {
  std::string listing;
  for (int index = 0; index < count; ++index)
    listing += kind + " " + id + "\t" + (name.empty() ? std::to_string(index) : name) + "\n";
  const auto result = run_process({{"git", "-C", origin.bare(), "mktree"}}, 1min, listing);
  REQUIRE(result.exit_code == 0);
  return result.output.substr(0, 40);
}

std::string error_at_root(const Origin& origin, const std::string& tree) {
  origin.git({"update-ref", "refs/heads/main", origin.git({"commit-tree", "-m", "Make a tree", tree})});
  return error_of([&] { tree_at(origin, "."); });
}

}  // namespace

TEST_CASE("a folder is read whole, whatever its files are called, with paths from that folder") {
  const Origin origin;
  origin.commit({{"modules/a/main.tf", "main"},
                 {"modules/a/.terraform.lock.hcl", "lock"},
                 {"modules/a/sub dir/größe", "\xff\r\n"},
                 {"modules/ab/other.tf", "other"}});
  CHECK(tree_at(origin, "./modules/a/") ==
        Lines{".terraform.lock.hcl=lock", "main.tf=main", "sub dir/größe=\xff\r\n"});
  CHECK(tree_at(origin, "./").size() == 4);
  CHECK(error_of([&] { tree_at(origin, "modules/b"); }) == Naming{"no file", "modules/b"});
  CHECK(error_of([&] { tree_at(origin, "modules/a/main.tf"); }) ==
        Naming{"modules/a/main.tf", "a file", "not a folder"});
}

TEST_CASE("a link or a submodule in a folder that is read whole is a problem") {
  const Origin origin;
  const auto id = origin.commit({{"m/main.tf", "main"}});
  std::filesystem::create_symlink("main.tf", origin.work() / "m/link.tf");
  std::filesystem::create_directory(origin.work() / "m/vendor");
  origin.git_in_work({"update-index", "--add", "--cacheinfo", "160000," + id + ",m/vendor"});
  origin.commit({});
  const auto files = tree_at(origin, "m");
  REQUIRE(files.size() == 3);
  CHECK(files[0] == Naming{"link.tf:", "symbolic link"});
  CHECK(files[1] == "main.tf=main");
  CHECK(files[2] == Naming{"vendor:", "submodule"});
}

TEST_CASE("a folder past the limits, or with a name that leads out of it, is refused") {
  const Origin origin;
  origin.commit({{"small", "a"}, {"large", std::string(std::size_t{1024} * 1024, 'a')}});
  const auto large = origin.git({"rev-parse", "main:large"});
  const auto hundred = tree_of_copies(origin, "100644 blob", origin.git({"rev-parse", "main:small"}), 100);
  CHECK(error_at_root(origin, tree_of_copies(origin, "040000 tree", hundred, 100)) == Naming{"10,000 files"});
  CHECK(error_at_root(origin, tree_of_copies(origin, "100644 blob", large, 65)) == Naming{"64 MiB"});
  CHECK(error_at_root(origin, tree_of_copies(origin, "040000 tree", hundred, 1, "..")) ==
        Naming{"..", "check out"});
}

}  // namespace repool::test
