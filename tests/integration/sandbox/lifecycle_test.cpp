// Up, down and machines: all that needs no control plane.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <set>

#include "sandbox/client/rpc.hpp"
#include "sandbox/store/file_locks.hpp"
#include "sandbox/store/folder.hpp"
#include "support/process/process.hpp"
#include "tests/integration/sandbox/shared.hpp"

namespace repool::test {
namespace {

Lines names_in(const std::filesystem::path& dir) {
  Lines names;
  for (const auto& entry : std::filesystem::directory_iterator(dir)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

Lines names_of(const std::vector<Machine>& machines) {
  Lines names;
  for (const auto& machine : machines) names.push_back(machine.identity.name);
  return names;
}

// A zombie has no program any more.
bool has_ended(pid_t id) {
  std::error_code ended;
  return std::filesystem::read_symlink("/proc/" + std::to_string(id) + "/exe", ended).empty();
}

}  // namespace

TEST_CASE("up and down are safe to repeat, and only an up after a down changes the ID") {
  const SandboxFolder folder;
  CHECK_FALSE(sandbox::is_up(folder.dir()));
  sandbox::down(folder.dir());
  CHECK_FALSE(std::filesystem::exists(folder.dir()));

  folder.up();
  const auto first = sandbox::id(folder.dir());
  const auto supervisor = supervisor_of(folder.dir());
  sandbox::open_machines(folder.dir())->create(identity_of("a", Role::Compute, 1), {});
  folder.up();
  CHECK(supervisor_of(folder.dir()) == supervisor);

  sandbox::down(folder.dir());
  sandbox::down(folder.dir());
  CHECK_FALSE(sandbox::is_up(folder.dir()));
  CHECK(eventually([&] { return has_ended(supervisor); }));
  CHECK(sandbox::id(folder.dir()) == first);
  CHECK(sandbox::machines(folder.dir()).empty());

  folder.up();
  CHECK(sandbox::id(folder.dir()) != first);
  CHECK(sandbox::machines(folder.dir()).empty());
}

TEST_CASE("several ups at once make one sandbox") {
  const SandboxFolder folder;
  std::array<std::future<pid_t>, 4> ups;
  for (auto& up : ups) {
    up = std::async(std::launch::async, [&] {
      folder.up();
      return supervisor_of(folder.dir());
    });
  }
  std::set<pid_t> supervisors;
  for (auto& up : ups) supervisors.insert(up.get());
  CHECK(supervisors.size() == 1);
  CHECK(names_in(folder.dir()).size() == 2);
}

TEST_CASE("a folder that holds other files is refused and left as it is") {
  const SandboxFolder folder;
  folder.scratch().write("sandbox/notes.txt", "mine");
  SUBCASE("with no marker") {}
  SUBCASE("with a marker that points outside it") {
    folder.scratch().write("sandbox/repool-sandbox", "x/.. up");
  }
  const auto before = names_in(folder.dir());
  CHECK(error_of([&] { folder.up(); }) == Naming{folder.dir().string(), "other files"});
  CHECK(error_of([&] { sandbox::down(folder.dir()); }) == Naming{folder.dir().string(), "not a sandbox"});
  CHECK(error_of([&] { sandbox::id(folder.dir()); }) == Naming{folder.dir().string(), "not a sandbox"});
  CHECK(names_in(folder.dir()) == before);
}

TEST_CASE("down keeps the files that a user put into the sandbox's folder") {
  const Sandbox folder;
  const auto file = folder.scratch().write("sandbox/clusters/prod.yaml", "mine");
  sandbox::down(folder.dir());
  CHECK(names_in(folder.dir()) == Lines{"clusters", "repool-sandbox"});
  CHECK(read_file(file) == "mine");
}

TEST_CASE("a folder's path may be long, and hold spaces and quotes") {
  const SandboxFolder folder(std::string(150, 'x') + "/it's a sandbox");
  folder.up();
  CHECK(sandbox::open_machines(folder.dir())->list("a").empty());
}

TEST_CASE("the ports of a sandbox that is not up say how to start it") {
  const SandboxFolder folder;
  const Naming advice{"`repool sandbox up " + folder.dir().string() + "`"};
  CHECK(error_of([&] { sandbox::open_machines(folder.dir()); }) == advice);

  folder.up();
  const auto machines = sandbox::open_machines(folder.dir());
  const auto hosts = sandbox::open_hosts(folder.dir(), [] {});
  sandbox::down(folder.dir());
  CHECK(error_of([&] { machines->list("a"); }) == advice);
  CHECK(error_of([&] { hosts->connect("a"); }) == advice);
  CHECK(error_of([&] { sandbox::kubeconfig(folder.dir(), "a"); }) == advice);

  folder.up();
  CHECK(error_of([&] { machines->list("a"); }) == Naming{folder.dir().string(), "anew"});
}

TEST_CASE("a supervisor that cannot start is quoted") {
  const SandboxFolder folder;
  CHECK(error_of([&] {
          sandbox::up(folder.dir(), {"sh", "-c", "echo out of luck >&2; exit 1"});
        }) == Naming{"supervisor.log", "out of luck"});
  folder.up();
  CHECK(sandbox::is_up(folder.dir()));
}

TEST_CASE("a second supervisor is turned away") {
  const Sandbox folder;
  const auto second = run_process({.arguments = {REPOOL_SANDBOX_PROGRAM, "serve", folder.dir()}}, 1min);
  CHECK(second.exit_code == 1);
  CHECK(second.errors == Naming{"supervisor", "already"});
  CHECK(sandbox::machines(folder.dir()).empty());
}

TEST_CASE("the supervisor keeps none of its starter's descriptors") {
  std::array<int, 2> ends{};
  REQUIRE(pipe2(ends.data(), O_NONBLOCK) == 0);
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  const Sandbox folder;
  writer.close();
  char byte = 0;
  CHECK(read(reader.get(), &byte, 1) == 0);
}

TEST_CASE("the supervisor ends when its folder is deleted") {
  const Sandbox folder;
  const auto supervisor = supervisor_of(folder.dir());
  std::filesystem::remove_all(folder.dir());
  CHECK(eventually([&] { return has_ended(supervisor); }));
}

TEST_CASE("down ends a supervisor that is frozen") {
  const Sandbox folder;
  const auto supervisor = supervisor_of(folder.dir());
  kill(supervisor, SIGSTOP);
  sandbox::down(folder.dir());
  CHECK(eventually([&] { return has_ended(supervisor); }));
}

TEST_CASE("the fixture's guard takes a sandbox down when its test program is gone") {
  const SandboxFolder outer;
  const auto scratch = outer.scratch().path() / "guarded";
  const auto dir = scratch / "sandbox";
  sandbox::up(dir, {REPOOL_SANDBOX_PROGRAM, "serve", dir});
  const auto supervisor = supervisor_of(dir);
  auto alive = sandbox::lock_folder(scratch);
  REQUIRE(run_process({.arguments = {REPOOL_SANDBOX_PROGRAM, "guard", scratch, dir}}, 1min).exit_code == 0);
  CHECK(sandbox::is_up(dir));
  alive.close();
  CHECK(eventually([&] { return has_ended(supervisor) && !std::filesystem::exists(scratch); }));
}

TEST_CASE("S25: creating one machine from many callers makes it once") {
  const Sandbox folder;
  std::array<std::future<Machine>, 16> callers;
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] {
      return sandbox::open_machines(folder.dir())->create(identity_of("a", Role::Compute, 1), {});
    });
  }
  std::set<std::string> ids;
  for (auto& caller : callers) ids.insert(caller.get().id);
  CHECK(ids.size() == 1);
  CHECK(names_of(sandbox::machines(folder.dir())) == Lines{"a-node-1"});
}

TEST_CASE("S25: a caller that dies halfway through its request changes nothing") {
  const Sandbox folder;
  const auto connection = sandbox::connect_to(sandbox::require_folder(folder.dir()).socket());
  const std::string_view half = R"({"action":"create","machine":{"name":"a-no)";
  REQUIRE(write(connection.get(), half.data(), half.size()) == std::ssize(half));
  shutdown(connection.get(), SHUT_WR);
  CHECK(sandbox::receive_message(connection, {}) == Naming{"connection", "lost"});
  CHECK(sandbox::machines(folder.dir()).empty());
}

TEST_CASE("S25: machines outlast a killed supervisor, and its half-written files count for nothing") {
  const Sandbox folder;
  const auto machines = sandbox::open_machines(folder.dir());
  const auto kept = machines->create(identity_of("a", Role::Compute, 1), {});
  machines->power_off(machines->create(identity_of("b", Role::Compute, 1), {}));
  machines->destroy(machines->create(identity_of("a", Role::Compute, 2), {}));
  const auto layout = sandbox::require_folder(folder.dir());

  kill(supervisor_of(folder.dir()), SIGKILL);
  REQUIRE(eventually([&] { return !sandbox::is_up(folder.dir()); }));
  write_file(layout.machines() / ".0123.json.89abcdef", R"({"id":"01)");
  std::filesystem::create_directory(layout.clusters() / "half-made");
  CHECK(names_of(sandbox::machines(folder.dir())) == Lines{"a-node-1", "b-node-1"});

  folder.up();
  CHECK(sandbox::id(folder.dir()) == layout.id);
  CHECK(machines->list("a").at(0).id == kept.id);
  CHECK(machines->list("a").at(0).created == kept.created);
  CHECK(machines->list("a").size() == 1);
  CHECK_FALSE(machines->list("b").at(0).running);
  CHECK(names_in(layout.clusters()).empty());
}

TEST_CASE("S26: a machine is destroyed by its ID, not by its name") {
  const Sandbox folder;
  const auto machines = sandbox::open_machines(folder.dir());
  auto identity = identity_of("a", Role::Compute, 1);
  const auto first = machines->create(identity, {});
  identity.spec_hash = "other";
  CHECK(error_of([&] { machines->create(identity, {}); }) == Naming{"a-node-1", "another machine"});

  machines->destroy(first);
  const auto second = machines->create(identity, {});
  machines->power_off(first);
  machines->destroy(first);
  CHECK(second.id != first.id);
  CHECK(machines->list("a").at(0).running);
}

TEST_CASE("a cluster that was never initialised has no API, and takes no node") {
  const Sandbox folder;
  const auto worker = sandbox::open_machines(folder.dir())->create(identity_of("a", Role::Compute, 1), {});
  const auto hosts = sandbox::open_hosts(folder.dir(), [] {});
  CHECK(hosts->connect("a") == nullptr);
  CHECK(error_of([&] { sandbox::kubeconfig(folder.dir(), "a"); }) ==
        Naming{"no cluster", "a", "repool reconcile"});
  CHECK(error_of([&] { hosts->join(worker, {}, {}); }) ==
        Naming{"a-node-1", "cluster a", "no control plane"});
  CHECK(error_of([&] { hosts->initialise(worker, {}); }) == Naming{"a-node-1", "control machine"});
}

}  // namespace repool::test
