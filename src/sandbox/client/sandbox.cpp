#include "sandbox/client/sandbox.hpp"

#include <fmt/format.h>

#include "model/text.hpp"
#include "sandbox/client/rpc.hpp"
#include "sandbox/client/supervisor_client.hpp"
#include "sandbox/control_plane/binaries.hpp"
#include "sandbox/store/file_locks.hpp"
#include "sandbox/store/machine_store.hpp"
#include "sandbox/store/waiting.hpp"
#include "support/process/process.hpp"

namespace repool::sandbox {
namespace {

// More than `is_up`: a supervisor that is dying or frozen may still accept a connection.
bool supervisor_answers(const std::filesystem::path& dir) {
  try {
    SupervisorClient(dir).clusters();
    return true;
  } catch (const Error&) {
    return false;
  }
}

void delete_data(const Folder& folder) {
  if (!std::filesystem::exists(folder.data())) return;
  stop_supervisor(folder);
  const auto no_children = lock_children(folder);
  remove_tree(folder.data());
}

void make_sandbox_folder(const std::filesystem::path& dir) {
  std::error_code failure;
  if (std::filesystem::create_directories(dir, failure)) {
    std::filesystem::permissions(dir, std::filesystem::perms::owner_all, failure);
  }
  if (failure) throw Error(fmt::format("cannot make the folder {}: {}", dir.string(), failure.message()));
}

// The sandbox to resume, or a new one.
Folder claim_folder(const std::filesystem::path& dir) {
  auto folder = find_folder(dir);
  if (!folder && !is_vacant(dir)) {
    throw Error(
        fmt::format("{} holds other files and is not a sandbox; name a new or empty folder", dir.string()));
  }
  // Without its data it is not the sandbox that a recorded status speaks of.
  if (folder && !folder->taken_down && std::filesystem::exists(folder->data())) return *folder;
  if (folder) delete_data(*folder);
  Folder fresh{.dir = std::filesystem::absolute(dir), .id = random_hex(6)};
  write_marker(fresh);
  make_private_folder(fresh.data());
  return fresh;
}

void start_supervisor(const Folder& folder, const std::vector<std::string>& serve_command) {
  stop_supervisor(folder);
  Process supervisor({.arguments = serve_command, .log_file = folder.log()});
  poll_until(2min, [&] { return is_up(folder.dir) || supervisor.wait(0ms); });
  // If it ended, it may have lost a race with one that an interrupted `up` had started.
  if (!poll_until(500ms, [&] { return is_up(folder.dir); })) {
    throw Error("the sandbox's supervisor did not start; " + quote_log(folder.log()));
  }
  supervisor.detach();
}

}  // namespace

void up(const std::filesystem::path& dir, const std::vector<std::string>& serve_command) {
  if (dir.empty()) throw Error("the sandbox's folder has an empty name");
  if (!is_up(dir)) find_binaries();
  make_sandbox_folder(dir);
  {
    const auto turn = lock_folder(dir);
    if (!supervisor_answers(dir)) start_supervisor(claim_folder(dir), serve_command);
  }
  SupervisorClient(dir).await_all();
}

void down(const std::filesystem::path& dir) {
  if (!std::filesystem::exists(dir)) return;
  const auto turn = lock_folder(dir);
  auto folder = find_folder(dir);
  if (!folder && is_vacant(dir)) return;
  if (!folder) throw Error(fmt::format("{} is not a sandbox, so nothing in it was deleted", dir.string()));
  // First, so that if this is cut short the next `up` does not resume half a sandbox.
  folder->taken_down = true;
  write_marker(*folder);
  delete_data(*folder);
}

bool is_up(const std::filesystem::path& dir) {
  const auto folder = find_folder(dir);
  return folder && !folder->taken_down && connect_to(folder->socket());
}

std::string id(const std::filesystem::path& dir) { return require_folder(dir).id; }

std::vector<Machine> machines(const std::filesystem::path& dir) {
  if (is_up(dir)) return SupervisorClient(dir).list();
  const auto folder = require_folder(dir);
  std::vector<Machine> found;
  if (folder.taken_down) return found;
  for (const auto& record : MachineStore(folder).list()) found.push_back(record.machine);
  return found;
}

std::string kubeconfig(const std::filesystem::path& dir, const std::string& cluster) {
  const SupervisorClient supervisor(dir);
  if (const auto access = supervisor.access(cluster)) return kubeconfig_of(*access);
  const auto others = supervisor.clusters();
  throw Error(
      fmt::format("the sandbox in {} has no cluster {}; {}", dir.string(), printable(cluster),
                  others.empty() ? "`repool reconcile` makes it" : "it has " + list_some(others, 10)));
}

}  // namespace repool::sandbox
