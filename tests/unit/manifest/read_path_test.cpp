#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

namespace fs = std::filesystem;

// Each file as "name=content" or "name!problem".
Lines listing(const fs::path& path, const TempDir& root) {
  Lines lines;
  for (const auto& file : manifest::read_path(path)) {
    lines.push_back(fs::path(file.path).lexically_relative(root.path()).string() +
                    (file.problem.empty() ? "=" + file.content : "!" + file.problem));
  }
  return lines;
}

TEST_CASE("a folder gives its YAML and JSON files at any depth, without hidden ones") {
  const TempDir root;
  for (const auto* name : {"b.yml", "a/deep/c.JSON", "a.yaml", "notes.md", ".git/x.yaml", ".x.yaml"}) {
    root.write(name, "x");
  }
  CHECK(listing(root.path(), root) == Lines{"a.yaml=x", "a/deep/c.JSON=x", "b.yml=x"});
  CHECK(listing(root.path() / "notes.md", root) == Lines{"notes.md=x"});
}

TEST_CASE("a pipe is read to its end") {
  const TempDir root;
  const auto pipe = root.path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const std::jthread writer([&] { std::ofstream(pipe) << "text"; });
  CHECK(listing(pipe, root) == Lines{"pipe=text"});
}

TEST_CASE("links are followed, and what they lead to is read once") {
  const TempDir root;
  root.write("in/a.yaml", "a");
  root.write("out/b.yaml", "b");
  fs::create_symlink("a.yaml", root.path() / "in/again.yaml");
  fs::create_directory_symlink(".", root.path() / "in/loop");
  fs::create_directory_symlink("../out", root.path() / "in/more");
  CHECK(listing(root.path() / "in", root) == Lines{"in/a.yaml=a", "in/more/b.yaml=b"});
}

TEST_CASE("S1: a missing path throws, and a file that cannot be read comes with its problem") {
  const TempDir root;
  CHECK(error_of([&] { manifest::read_path(root.path() / "none"); }) == Containing{"none: No such file"});

  fs::resize_file(root.write("big.yaml", ""), largest_source_file + 1);
  fs::create_symlink("none", root.path() / "link.yaml");
  REQUIRE(mkfifo((root.path() / "pipe.yaml").c_str(), 0600) == 0);
  CHECK(listing(root.path(), root) == Lines{"big.yaml!it is larger than the limit of 16 MiB",
                                            "link.yaml!No such file or directory",
                                            "pipe.yaml!it is not a regular file"});
}

}  // namespace
}  // namespace repool::test
