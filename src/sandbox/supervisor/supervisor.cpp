// The supervisor's main loop, and its side of the requests that supervisor_client.cpp sends.
#include "sandbox/supervisor/supervisor.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <future>
#include <list>

#include "sandbox/client/rpc.hpp"
#include "sandbox/client/sandbox.hpp"
#include "sandbox/store/file_locks.hpp"
#include "sandbox/supervisor/fake_host.hpp"
#include "sandbox/supervisor/state.hpp"
#include "support/log.hpp"

namespace repool::sandbox {

using nlohmann::json;

namespace {

[[noreturn]] void throw_unknown_action(const std::string& action) {
  throw Error(
      fmt::format("the sandbox's supervisor is of another version of repool, and cannot {}; take the "
                  "sandbox down and bring it up again",
                  action));
}

void carry_out_duty(FakeHost fake_host, const std::string& action, const json& details) {
  if (action == "prepare") return fake_host.prepare();
  if (action == "initialise") return fake_host.initialise(decode_target(details));
  if (action == "join")
    return fake_host.join(decode_target(details.at("target")), decode_metadata(details.at("metadata")));
  if (action == "upgrade") return fake_host.upgrade(decode_target(details));
  if (action == "renew-certificates") return fake_host.renew_certificates();
  if (action == "reboot") return fake_host.reboot(details.get<std::string>());
  if (action == "request-reboot") return fake_host.reboot(std::nullopt);
  if (action == "restart-kubelet") return fake_host.restart_kubelet();
  if (action == "back-up") return fake_host.back_up(details);
  if (action == "withdraw") return fake_host.withdraw();
  if (action == "reinstate") return fake_host.reinstate();
  throw_unknown_action(action);
}

json carry_out(SupervisorState& supervisor_state, const json& request, const std::stop_token& stop) {
  const std::string action = request.at("action");
  const auto machine = [&] { return decode_machine(request.at("machine")); };
  if (action == "list") {
    auto records = json::array();
    for (const auto& record : request.contains("cluster") ? supervisor_state.list(request.at("cluster"))
                                                          : supervisor_state.list()) {
      records.push_back(encode(record));
    }
    return records;
  }
  if (action == "create") return encode(supervisor_state.create(machine()));
  if (action == "clusters") return supervisor_state.clusters();
  if (action == "peers") return encode(supervisor_state.peers(request.at("cluster")));
  if (action == "access") {
    const auto access = supervisor_state.access(request.at("cluster"), stop);
    return access ? encode(*access) : json();
  }
  if (action == "power-cycle") return FakeHost(supervisor_state, machine().machine, stop).power_cycle();
  if (action == "power-off") {
    supervisor_state.power_off(machine().machine.id);
  } else if (action == "destroy") {
    supervisor_state.destroy(machine().machine.id);
  } else if (action == "rewire") {
    supervisor_state.update_mesh(request.at("cluster"));
  } else if (action == "await-all") {
    supervisor_state.await_all(stop);
  } else if (request.contains("details")) {
    carry_out_duty({supervisor_state, machine().machine, stop}, action, request.at("details"));
  } else {
    throw_unknown_action(action);
  }
  return nullptr;
}

void answer_caller(SupervisorState& supervisor_state, const Descriptor& connection,
                   const std::stop_token& stop) {
  json reply;
  try {
    reply["result"] =
        carry_out(supervisor_state, json::parse(receive_message(connection, {.stop = stop})), stop);
  } catch (const Unavailable& error) {
    reply = {{"error", error.what()}, {"mayPass", true}};
  } catch (const std::exception& error) {
    reply = {{"error", error.what()}, {"mayPass", false}};
  }
  try {
    send_message(connection, reply.dump(-1, ' ', false, json::error_handler_t::replace));
  } catch (const Unavailable&) {
    log::debug("a caller left before its answer");
  }
}

// The requests under way, each on a thread of its own. Destroying it cuts their waits short.
class Callers {
 public:
  explicit Callers(SupervisorState& supervisor_state) : supervisor_state_(supervisor_state) {}
  ~Callers() { stop_.request_stop(); }

  void accept_from(const Descriptor& listener) {
    running_.remove_if([](const auto& task) { return task.wait_for(0s) == std::future_status::ready; });
    Descriptor connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection) return std::this_thread::sleep_for(10ms);  // Out of descriptors, until a caller is done.
    running_.push_back(std::async(std::launch::async, [this, held = std::move(connection)]() mutable {
      answer_caller(supervisor_state_, held, stop_.get_token());
      held.close();
    }));
  }

 private:
  SupervisorState& supervisor_state_;
  std::stop_source stop_;
  std::list<std::future<void>> running_;
};

// Readable once we are told to end.
Descriptor catch_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Descriptor caught(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!caught) throw_system_error("catch signals");
  return caught;
}

bool still_wanted(const Folder& folder) {
  std::error_code ignored;
  if (!std::filesystem::exists(folder.socket(), ignored)) return false;
  try {
    const auto now = find_folder(folder.dir);
    return now && now->id == folder.id && !now->taken_down;
  } catch (const Error&) {
    return true;  // Unreadable just now, which is not the same as gone.
  }
}

}  // namespace

void serve(const std::filesystem::path& dir) {
  auto folder = require_folder(dir);
  if (folder.taken_down) throw_not_up(dir);
  folder.dir = std::filesystem::canonical(dir);
  const auto binaries = find_binaries();
  const auto signals = catch_signals();
  umask(0077);
  std::filesystem::current_path("/");

  const auto only_one = lock_as_supervisor(folder);
  SupervisorState supervisor_state(folder, {.binaries = binaries, .children_lock = lock_children(folder)});
  Callers callers(supervisor_state);
  const auto listener = listen_at(folder.socket());
  log::info(fmt::format("supervising sandbox {} as process {}", folder.id, getpid()));

  std::array watched{pollfd{signals.get(), POLLIN, 0}, pollfd{listener.get(), POLLIN, 0}};
  while (watched[0].revents == 0 && still_wanted(folder)) {
    if (poll(watched.data(), watched.size(), 1000) > 0 && watched[1].revents != 0)
      callers.accept_from(listener);
  }
  log::info("stopping");
}

}  // namespace repool::sandbox
