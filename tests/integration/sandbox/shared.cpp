#include "tests/integration/sandbox/shared.hpp"

#include <sys/socket.h>

#include <csignal>

#include "model/text.hpp"
#include "sandbox/client/rpc.hpp"
#include "sandbox/store/folder.hpp"

namespace repool::test {

Sandbox& shared_sandbox() {
  static Sandbox sandbox;
  return sandbox;
}

SandboxCluster& shared_cluster() {
  static SandboxCluster cluster(shared_sandbox(), "shared", 2);
  return cluster;
}

std::multimap<std::string, pid_t> programs_in(const std::filesystem::path& dir) {
  const auto prefix = std::filesystem::weakly_canonical(dir).string() + '/';
  std::multimap<std::string, pid_t> found;
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    const auto id = parse_count(process.path().filename().string());
    std::error_code ended;
    if (!id || !std::filesystem::read_symlink(process.path() / "cwd", ended).string().starts_with(prefix))
      continue;
    const auto program = std::filesystem::read_symlink(process.path() / "exe", ended);
    if (!ended) found.emplace(program.filename(), *id);
  }
  return found;
}

pid_t process_of(const std::filesystem::path& dir, const std::string& program) {
  const auto programs = programs_in(dir);
  REQUIRE(programs.count(program) == 1);
  return programs.find(program)->second;
}

pid_t supervisor_of(const std::filesystem::path& dir) {
  const auto connection = sandbox::connect_to(sandbox::require_folder(dir).socket());
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid <= 0) {
    throw_system_error("find the supervisor of " + dir.string());
  }
  return peer.pid;
}

void crash_supervisor(const std::filesystem::path& dir) {
  kill(supervisor_of(dir), SIGKILL);
  REQUIRE(eventually([&] { return !sandbox::is_up(dir) && programs_in(dir).empty(); }));
}

}  // namespace repool::test
