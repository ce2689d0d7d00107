#include "tests/integration/git/origin.hpp"

namespace repool::test {
namespace {

std::string named_in_words(const SourceFile& file) {
  return file.problem.empty() ? file.path + "=" + file.content : file.problem;
}

TEST_CASE("S30: a file that another names is found from that one's folder, and only in the repository") {
  const Origin origin;
  origin.commit({{"prod/policy.yaml", "p"}, {"shared/risks.txt", "r"}});
  std::filesystem::create_symlink("prod/policy.yaml", origin.work() / "link.yaml");
  std::filesystem::create_symlink("../../outside", origin.work() / "prod/out");
  origin.commit({});
  git::Repository repository(origin.options());
  const auto commit = repository.fetch("main");
  CHECK(named_in_words(repository.read_named(commit, "link.yaml", "../shared/risks.txt")) ==
        "shared/risks.txt=r");
  const auto named = [&](const std::string& name) {
    return repository.read_named(commit, "prod/policy.yaml", name);
  };
  CHECK(named_in_words(named("../shared/risks.txt")) == "shared/risks.txt=r");
  CHECK(named("none").problem == Naming{"no file", "prod/none"});
  CHECK(named("..").problem == Naming{"a folder"});
  for (const auto* name : {"../../outside", "/shared/risks.txt"}) {
    CHECK(named(name).problem == Naming{"leads out"});
    CHECK_FALSE(named(name).problem == Naming{"link"});
  }
  CHECK(named("out").problem == Naming{"link", "leads out"});
}

TEST_CASE("in a merge, a file that another names has the changes of both sides") {
  const Origin origin;
  const auto fork = origin.commit({{"prod/policy.yaml", "p"}, {"risks", "1\na\nb\nc\nd\n1\n"}});
  origin.commit({{"risks", "2\na\nb\nc\nd\n1\n"}}, "refs/pull/7/head");
  origin.git_in_work({"reset", "--hard", fork});
  origin.commit({{"risks", "1\na\nb\nc\nd\n3\n"}});
  git::Repository repository(origin.options());
  const auto head = repository.fetch("refs/pull/7/head");
  const auto merged = [&] {
    return named_in_words(
        repository.read_named_merged(head, repository.fetch("main"), "prod/policy.yaml", "../risks"));
  };
  CHECK(merged() == "risks=2\na\nb\nc\nd\n3\n");
  origin.commit({{"risks", "4\na\nb\nc\nd\n3\n"}});
  CHECK(merged() == Naming{"conflict"});
}

}  // namespace
}  // namespace repool::test
