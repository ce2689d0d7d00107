// The search for files that the probe and `find_files` share, on a folder of this machine.
#include <sys/stat.h>

#include "hosts/ssh/script.hpp"
#include "model/text.hpp"
#include "support/process/process.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

struct Disk {
  std::string answer_for(const std::string& name, const std::string& seconds = "60") const {
    const auto script = hosts::make_script("files", {{"path", path(name)}, {"bin", path("bin")}}).text;
    const auto result = run_process({{"bash", "-s"}, {{"LIBMOUNT_FSTAB", fstab}}}, 90s,
                                    script + "PATH=$bin:$PATH; files_at " + seconds + " \"$path\"");
    REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
    return std::string(trim(result.output));
  }

  std::string path(const std::string& name) const { return folder.path() / name; }
  void make_folder(const std::string& name) const { std::filesystem::create_directories(path(name)); }
  void link(const std::string& name, const std::string& to) const {
    std::filesystem::create_symlink(to, path(name));
  }
  void replace_program(const std::string& name, const std::string& script) const {
    std::filesystem::permissions(folder.write("bin/" + name, "#!/bin/sh\n" + script),
                                 std::filesystem::perms::owner_all);
  }

  TempDir folder;
  std::string fstab = folder.write("fstab", "/dev/none none swap sw 0 0\n");
};

TEST_CASE_FIXTURE(Disk, "S18: empty folders, lost+found and a path that does not exist hold no files") {
  make_folder("data/empty/deeper");
  folder.write("data/lost+found/#12", "");
  link("dangling", "nowhere");
  for (const char* name : {"data", "data/", "missing", "dangling", "fstab/below"})
    CHECK_MESSAGE(answer_for(name) == "none", name);
  std::filesystem::remove(fstab);
  CHECK(answer_for("data") == "none");
}

TEST_CASE_FIXTURE(Disk, "S18: anything but a folder is a file, and only the path itself is followed") {
  folder.write("deep/a/b/.hidden", "");
  folder.write("named/lost+found", "");
  make_folder("pipe");
  REQUIRE(mkfifo(path("pipe/fifo").c_str(), 0600) == 0);
  make_folder("empty");
  make_folder("links");
  link("links/one", "../empty");
  link("to-deep", "deep");
  link("to-empty", "empty");
  link("to-device", "/dev/null");
  for (const char* name : {"deep", "deep/a/b/.hidden", "named", "pipe", "links", "to-deep", "to-device"})
    CHECK_MESSAGE(answer_for(name) == "files", name);
  CHECK(answer_for("to-empty") == "none");
}

TEST_CASE_FIXTURE(Disk, "S18: a disk that is in fstab and is not mounted is not taken for empty") {
  make_folder("mnt/my disk");
  make_folder("mnt/my");
  link("to-disk", "mnt/my disk/volume");
  folder.write("fstab",
               "proc /proc proc defaults 0 0\nUUID=1 " + path("mnt/my") + "\\040disk auto nofail 0 2\n");
  const Naming unmounted{path("mnt/my\\ disk"), "/etc/fstab"};
  for (const char* name : {"mnt/my disk", "mnt/my disk/volume", "mnt", "to-disk"})
    CHECK_MESSAGE(answer_for(name) == unmounted, name);
  CHECK(answer_for("mnt/my") == "none");
  link("to-proc", "/proc/missing");
  CHECK(answer_for("to-proc") == "none");
}

TEST_CASE_FIXTURE(Disk, "S18: a search that fails or hangs is not taken for one that found nothing") {
  make_folder("data");
  replace_program("find", "exit 1");
  CHECK(answer_for("data") == Naming{"find"});
  replace_program("find", "echo 'find: Input/output error' >&2; exit 1");
  CHECK(answer_for("data") == Containing{"Input/output error"});
  replace_program("stat", "echo 'stat: Stale file handle' >&2; exit 1");
  CHECK(answer_for("data") == Containing{"Stale file handle"});
  // As a process that cannot be killed: it lasts until the test is over.
  replace_program("timeout", "while [ -e \"$0\" ]; do sleep 0.1; done");
  CHECK(answer_for("data", "1") == Naming{"1 s"});
}

}  // namespace
}  // namespace repool::test
