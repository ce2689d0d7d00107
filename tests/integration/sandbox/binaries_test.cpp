// Finding the programs, and what happens when they don't work.
#include "sandbox/control_plane/binaries.hpp"

#include <future>

#include "tests/integration/sandbox/shared.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {
namespace {

// A folder in which all four programs are this script.
std::filesystem::path fake_binaries(const TempDir& scratch, const std::string& folder,
                                    const std::string& script) {
  for (const char* name : {"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}) {
    const auto file =
        scratch.write(folder + '/' + name, "#!/bin/sh\n[ \"$1\" = --version ] && exit\n" + script);
    std::filesystem::permissions(file, std::filesystem::perms::owner_all);
  }
  return scratch.path() / folder;
}

}  // namespace

TEST_CASE("the binaries come from REPOOL_KUBE_BIN, else PATH, else the cache, and never from two places") {
  const TempDir scratch;
  const auto chosen = fake_binaries(scratch, "chosen", "");
  const auto on_path = fake_binaries(scratch, "path", "");
  const auto cached = fake_binaries(scratch, "repool/" REPOOL_KUBERNETES_FOLDER "/bin", "");
  const ScopedVariable path("PATH", on_path);
  const ScopedVariable cache("XDG_CACHE_HOME", scratch.path());
  {
    const ScopedVariable choice("REPOOL_KUBE_BIN", chosen);
    CHECK(sandbox::find_binaries().etcd == chosen / "etcd");
    std::filesystem::remove(chosen / "etcd");
    CHECK(error_of(sandbox::find_binaries) == Naming{"REPOOL_KUBE_BIN", chosen.string(), "etcd"});
  }
  const ScopedVariable no_choice("REPOOL_KUBE_BIN", "");
  CHECK(sandbox::find_binaries().etcd == on_path / "etcd");
  std::filesystem::remove(on_path / "kube-scheduler");
  CHECK(sandbox::find_binaries().etcd == cached / "etcd");

  std::filesystem::remove_all(cached);
  const SandboxFolder folder;
  const auto message = error_of([&] { folder.up(); });
  CHECK(message == Naming{"kube-scheduler"});
  CHECK(message == Naming{"repool sandbox setup"});
  CHECK_FALSE(std::filesystem::exists(folder.dir()));
}

TEST_CASE("a control plane that does not start is reported with the end of its log") {
  const TempDir scratch;
  const ScopedVariable choice(
      "REPOOL_KUBE_BIN",
      fake_binaries(scratch, "bin", "echo the disk is full; yes W1225 noise | head -n 20; exit 7"));
  const Sandbox folder;
  const auto control = sandbox::open_machines(folder.dir())->create(identity_of("a", Role::Control, 1), {});
  const auto message = error_of([&] { sandbox::open_hosts(folder.dir(), [] {})->initialise(control, {}); });
  CHECK(message == Naming{"cluster a", "etcd", "code 7"});
  CHECK(message == Containing{"the disk is full"});
}

TEST_CASE("a stop ends the wait for a control plane, and the machines can still be listed") {
  const TempDir scratch;
  const ScopedVariable choice("REPOOL_KUBE_BIN", fake_binaries(scratch, "bin", "exec sleep 1000"));
  const Sandbox folder;
  const std::stop_source stop;
  const auto machines = sandbox::open_machines(folder.dir(), stop.get_token());
  const auto hosts = sandbox::open_hosts(
      folder.dir(), [] {}, stop.get_token());
  const auto control = machines->create(identity_of("a", Role::Control, 1), {});
  auto waiting = std::async(std::launch::async, [&] { hosts->initialise(control, {}); });
  CHECK(eventually([&] { return !programs_in(folder.dir()).empty(); }));

  stop.request_stop();
  CHECK(failure_of([&] { waiting.get(); }) == Naming{"Unavailable:", "stopped waiting"});
  const auto state = hosts->inspect("a", {control}).states.at(control.identity.name);
  CHECK(state.busy);
  CHECK_FALSE(state.set_up);
  CHECK(machines->list("a").size() == 1);
  sandbox::down(folder.dir());
  CHECK(programs_in(folder.dir()).empty());
}

}  // namespace repool::test
