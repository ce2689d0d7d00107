#include "sandbox/supervisor/fake_host.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sandbox/client/sandbox.hpp"
#include "sandbox/control_plane/etcd_join.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "sandbox/kubelet/node_sync.hpp"
#include "support/log.hpp"

namespace repool::sandbox {
namespace {

constexpr Duration boot_time = 300ms;
constexpr std::size_t snapshots_kept = 3;

// Of certificates made now, as kubeadm makes them.
Time expiry_from_now() { return std::chrono::floor<std::chrono::seconds>(system_now()) + 24h * 365; }

[[noreturn]] void throw_off_or_gone(const Machine& machine) {
  throw Error(fmt::format("cannot reach machine {}: it is powered off or gone", machine.identity.name));
}

// Their names begin with the time.
void prune_snapshots(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() == ".db") files.push_back(file);
  }
  std::ranges::sort(files, std::greater());
  for (std::size_t index = snapshots_kept; index < files.size(); ++index)
    std::filesystem::remove(files[index]);
}

}  // namespace

FakeHost::FakeHost(SupervisorState& supervisor_state, Machine machine, std::stop_token stop)
    : supervisor_state_(supervisor_state),
      machine_(std::move(machine)),
      stop_(std::move(stop)),
      turn_(supervisor_state.machine_store(), machine_.id) {}

void FakeHost::prepare() {
  reach();
  install([](Installation& installed) { installed.prepared = true; });
}

void FakeHost::initialise(const Target& target) {
  if (reach().machine.identity.role != Role::Control) {
    throw Error(fmt::format("cannot start a control plane on {}: it is not a control machine",
                            machine_.identity.name));
  }
  lay_out(target);
  supervisor_state_.found_plane(machine_.id)->await_ready(stop_);
}

void FakeHost::join(const Target& target, const NodeMetadata& metadata) {
  const auto record = reach();
  const auto plane = require_plane("join");
  const auto api = plane->await_ready(stop_);
  lay_out(target);
  if (record.machine.identity.role == Role::Control)
    enrol(plane->members(), supervisor_state_.machine_store(), record, stop_);
  {
    const auto kubelet_lock = supervisor_state_.machine_store().voice_of(machine_.id);
    if (!kubelet_lock) throw_off_or_gone(machine_);
    register_node(*api.client, *kubelet_lock, metadata);
  }
  install([](Installation& installed) { installed.set_up = true; });
  supervisor_state_.note_change_of_peers(machine_.identity.cluster);
}

void FakeHost::upgrade(const Target& target) {
  reach_node("upgrade");
  install([&](Installation& installed) { configure(installed, target); });
  report();
}

void FakeHost::renew_certificates() {
  reach_control_node("renew the certificates of");
  install([](Installation& installed) { installed.certificates_expire = expiry_from_now(); });
}

void FakeHost::reboot(const std::optional<std::string>& token) {
  const bool has_member = !reach().installed.member_key.empty();
  const auto plane = has_member ? require_plane("reboot") : nullptr;
  // Its Node is told first, since the API may end with its member.
  install([](Installation& installed) { installed.booting = true; });
  report();
  boot([&](Installation& installed) { installed.reboot_token = token.value_or(installed.reboot_token); });
  if (plane) await_member(plane->members(), machine_, stop_);
  report();
}

void FakeHost::restart_kubelet() {
  reach();
  install([](Installation& installed) { installed.ended_faults.insert(kubelet_stopped_annotation); });
  report();
}

bool FakeHost::power_cycle() {
  if (!supervisor_state_.machine_store().find(machine_.id)) return false;
  boot([](Installation& installed) {
    installed.hung = false;
    installed.ended_faults.insert(hung_annotation);
  });
  // Without a quorum the report would only wait; its kubelet makes up for it.
  const auto plane = supervisor_state_.find_plane(machine_.identity.cluster);
  if (plane && plane->members().serving()) report();
  return true;
}

void FakeHost::back_up(const std::string& occasion) {
  reach_control_node("back up");
  const auto plane = require_plane("back up");
  std::string snapshot;
  etcd::stream_snapshot(
      endpoint_of(plane->members(), machine_), [&](std::string_view piece) { snapshot += piece; }, stop_);
  const auto folder = plane->folder() / "snapshots";
  make_private_folder(folder);
  write_file(
      folder / fmt::format("{}-{}.db", system_now().time_since_epoch().count(), http::escape(occasion)),
      snapshot);
  prune_snapshots(folder);
}

void FakeHost::withdraw() {
  const auto record = supervisor_state_.machine_store().find(machine_.id);
  if (!record || !record->answers() || record->installed.withdrawn) return;
  const auto can_serve = [&](const MachineRecord& other) {
    return other.machine.id != machine_.id && other.answers() && other.installed.set_up &&
           !other.installed.withdrawn;
  };
  if (std::ranges::none_of(supervisor_state_.machine_store().list(machine_.identity.cluster, Role::Control),
                           can_serve)) {
    throw Unavailable(
        fmt::format("cannot withdraw the API server of {}: no other is ready", machine_.identity.name));
  }
  set_withdrawn(true);
}

void FakeHost::reinstate() {
  reach();
  set_withdrawn(false);
}

MachineRecord FakeHost::reach() const {
  auto record = supervisor_state_.machine_store().find(machine_.id);
  if (!record || !record->machine.running) throw_off_or_gone(machine_);
  if (!record->answers()) {
    throw Unavailable(fmt::format("cannot reach machine {}: it does not answer", machine_.identity.name));
  }
  return std::move(*record);
}

MachineRecord FakeHost::reach_node(std::string_view activity) const {
  auto record = reach();
  if (record.installed.set_up) return record;
  throw Error(fmt::format("cannot {} {}: it has not joined", activity, machine_.identity.name));
}

MachineRecord FakeHost::reach_control_node(std::string_view activity) const {
  auto record = reach_node(activity);
  if (record.machine.identity.role == Role::Control) return record;
  throw Error(fmt::format("cannot {} {}: it is not a control node", activity, machine_.identity.name));
}

std::shared_ptr<ControlPlane> FakeHost::require_plane(std::string_view activity) const {
  const auto& identity = machine_.identity;
  if (auto plane = supervisor_state_.find_plane(identity.cluster)) return plane;
  throw Error(fmt::format("cannot {} {}: cluster {} has no control plane", activity, identity.name,
                          identity.cluster));
}

void FakeHost::install(const std::function<void(Installation&)>& change) {
  supervisor_state_.machine_store().install(machine_.id, change);
}

void FakeHost::configure(Installation& installed, const Target& target) const {
  installed.version = target.version;
  installed.settings = target.settings;
  if (machine_.identity.role == Role::Control) installed.certificates_expire = expiry_from_now();
}

void FakeHost::lay_out(const Target& target) {
  install([&](Installation& installed) {
    if (installed.set_up) return;
    configure(installed, target);
    installed.reboot_token = target.reboot_token;
    installed.network = target.network;
    installed.prepared = true;
  });
}

void FakeHost::boot(const std::function<void(Installation&)>& change) {
  install([](Installation& installed) { installed.booting = installed.down = true; });
  supervisor_state_.machine_store().power_on(machine_.id);
  const auto plane = supervisor_state_.find_plane(machine_.identity.cluster);
  if (plane && machine_.identity.role == Role::Control) plane->members().settle();
  std::this_thread::sleep_for(boot_time);
  install([&](Installation& installed) {
    installed.booting = installed.down = false;
    installed.boot_id = random_hex(16);
    installed.ended_faults.insert(kubelet_stopped_annotation);
    change(installed);
  });
}

void FakeHost::set_withdrawn(bool withdrawn) {
  install([&](Installation& installed) { installed.withdrawn = withdrawn; });
  supervisor_state_.note_change_of_peers(machine_.identity.cluster);
  if (const auto plane = supervisor_state_.find_plane(machine_.identity.cluster)) plane->members().settle();
}

void FakeHost::report() const {
  const auto plane = supervisor_state_.find_plane(machine_.identity.cluster);
  const auto api = plane ? plane->api() : std::nullopt;
  const auto kubelet_lock = supervisor_state_.machine_store().voice_of(machine_.id);
  if (!api || !kubelet_lock) return;
  try {
    unmark_ended_faults(*api->client, supervisor_state_.machine_store(), *kubelet_lock);
    report_node_now(*api->client, *kubelet_lock);
  } catch (const Error& error) {
    log::warning(error.what());  // Its kubelet tries again.
  }
}

}  // namespace repool::sandbox
