// What `repool init` writes, and that it writes all of it or nothing.
#include "cli/init/starter.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "cli/init/new_files.hpp"
#include "manifest/load.hpp"
#include "model/text.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Lines all_below(const TempDir& folder) {
  Lines paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path()))
    paths.push_back(entry.path().lexically_relative(folder.path()));
  std::ranges::sort(paths);
  return paths;
}

void write_starter(const std::filesystem::path& folder, const starter::Choice& choice = {}) {
  starter::write_new_files(folder, starter::starter_files(choice));
}

}  // namespace

TEST_CASE("every starter is valid, with no warning, and has the CI jobs that it was asked for") {
  const std::map<std::string, Lines> jobs{
      {"github", {".github/workflows/repool-plan.yaml", ".github/workflows/repool-reconcile.yaml"}},
      {"gitlab", {".gitlab-ci.yml"}},
      {"none", {}}};
  for (const auto& machines : split(starter::machine_kinds, '|')) {
    for (const auto& ci : split(starter::ci_kinds, '|')) {
      const TempDir folder;
      write_starter(folder.path(), {.machines = machines, .ci = ci});
      const auto loaded = manifest::load_path(folder.path());
      CHECK(loaded.desired);
      CHECK(loaded.diagnostics.empty());
      CHECK((read_file(folder.path() / "cluster.yaml").find("endpoint:") != std::string::npos) ==
            (machines == "static"));
      auto files = all_below(folder);
      std::erase_if(files, [](const auto& path) { return !path.starts_with('.') || !path.ends_with("ml"); });
      CHECK(files == jobs.at(ci));
    }
  }
}

TEST_CASE("a cluster's name stays text, and one that the manifest would not take is refused") {
  for (const char* name : {"shop-1", "true", "no", "null", "010"}) {
    const auto loaded = manifest::load(starter::starter_files({.cluster = name}), "the starter");
    REQUIRE(loaded.desired);
    CHECK(loaded.desired->clusters.at(0).name == name);
  }
  for (const auto& name : Lines{"", "Prod", "-a", "a-", "a\"\nb: c", "@CLUSTER@", std::string(64, 'a')}) {
    CHECK(error_of([&] { starter::starter_files({.cluster = name}); }) ==
          Naming{"cluster", "'" + name + "'"});
  }
}

TEST_CASE("files and links that are there already are named, and nothing is written") {
  const TempDir folder;
  const auto mine = folder.write(".github/workflows/repool-reconcile.yaml", "mine");
  std::filesystem::create_symlink("elsewhere", folder.path() / "policy.yaml");
  const auto before = all_below(folder);
  CHECK(error_of([&] { write_starter(folder.path()); }) ==
        Naming{"policy.yaml", ".github/workflows/repool-reconcile.yaml", "already"});
  CHECK(all_below(folder) == before);
  CHECK(read_file(mine) == "mine");
}

TEST_CASE("a folder that cannot be made takes back the files before it, and no other") {
  const TempDir folder;
  folder.write(".github", "a file");
  CHECK(error_of([&] { write_starter(folder.path()); }) == Containing{".github: File exists"});
  CHECK(all_below(folder) == Lines{".github"});
}

TEST_CASE("a write that fails halfway takes back the new folders too") {
  const TempDir folder;
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &before) == 0);
  const rlimit manifests_only{2000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &manifests_only);
  const auto message = error_of([&] { write_starter(folder.path() / "new/infra"); });
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  CHECK(message == Naming{"repool-plan.yaml", "File too large"});
  CHECK(all_below(folder) == Lines{});
}

TEST_CASE("the next steps begin no repository where there is one") {
  const TempDir folder;
  const auto steps = [&] { return starter::next_steps({}, folder.path(), {}, "repool"); };
  CHECK(steps() == Containing{"git init"});
  folder.write(".git/HEAD", "");
  CHECK(steps() != Containing{"git init"});
}

}  // namespace repool::test
