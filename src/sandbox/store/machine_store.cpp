#include "sandbox/store/machine_store.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

namespace {

void sort_by_name(std::vector<MachineRecord>& records) {
  std::ranges::sort(
      records, {}, [](const auto& record) -> auto& { return record.machine.identity.name; });
}

void delete_file(const std::filesystem::path& file) {
  if (unlink(file.c_str()) != 0 && errno != ENOENT) throw_system_error("delete " + file.string());
}

}  // namespace

void MachineStore::Entry::silence(std::stop_source& calls) {
  // A call that is cut off may still take effect later, so those under way get a chance to finish.
  const std::unique_lock quiet(speaking, 5s);
  calls.request_stop();
}

MachineStore::TaskLock::TaskLock(const MachineStore& machine_store, const std::string& id)
    : entry_(machine_store.entry_of(id)) {
  if (!entry_) return;
  lock_ = std::unique_lock(entry_->at_work);
  entry_->busy = true;
}

MachineStore::TaskLock::~TaskLock() {
  if (entry_) entry_->busy = false;
}

MachineStore::MachineStore(Folder folder) : folder_(std::move(folder)) {
  if (!std::filesystem::exists(folder_.machines())) return;
  for (const auto& file : std::filesystem::directory_iterator(folder_.machines())) {
    if (file.path().extension() != ".json") continue;  // The draft of an interrupted write.
    auto record = decode_machine(read_record(file));
    // A reboot that was cut short has to be asked for again.
    record.installed.booting = record.installed.down = false;
    entries_[record.machine.id] = std::make_shared<Entry>(record);
  }
}

std::vector<MachineRecord> MachineStore::list() const {
  std::vector<MachineRecord> records;
  const std::lock_guard lock(mutex_);
  records.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) records.push_back(current(*entry));
  sort_by_name(records);
  return records;
}

std::vector<MachineRecord> MachineStore::list(const std::string& cluster, std::optional<Role> role) const {
  std::vector<MachineRecord> records;
  const std::lock_guard lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    const auto& identity = entry->record.machine.identity;
    if (identity.cluster == cluster && identity.role == role.value_or(identity.role))
      records.push_back(current(*entry));
  }
  sort_by_name(records);
  return records;
}

std::optional<MachineRecord> MachineStore::find(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return std::nullopt;
  return current(*found->second);
}

MachineRecord MachineStore::create(MachineRecord wanted) {
  const auto& identity = wanted.machine.identity;
  const std::lock_guard lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    const auto& other = entry->record.machine.identity;
    if (other == identity) return current(*entry);
    if (other.name != identity.name) continue;
    throw Error(
        fmt::format("cannot create machine {}: another machine has that name, in pool {} of cluster {}",
                    identity.name, other.pool, other.cluster));
  }
  wanted.machine.id = random_hex(16);
  wanted.machine.created = system_now();
  wanted.machine.running = true;
  wanted.installed = {.boot_id = random_hex(16)};
  write_file(file_of(wanted.machine.id), encode(wanted).dump());
  entries_[wanted.machine.id] = std::make_shared<Entry>(wanted);
  return wanted;
}

void MachineStore::power_off(const std::string& id) {
  std::unique_lock lock(mutex_);
  if (!entries_.contains(id)) return;
  const auto entry = entries_.at(id);
  auto record = entry->record;
  record.machine.running = false;
  store(*entry, record);
  auto calls = entry->cut_off;
  lock.unlock();
  entry->silence(calls);
}

void MachineStore::destroy(const std::string& id) {
  std::unique_lock lock(mutex_);
  if (!entries_.contains(id)) return;
  const auto entry = entries_.at(id);
  entry->record.machine.running = false;
  auto calls = entry->cut_off;
  lock.unlock();
  entry->silence(calls);
  lock.lock();
  delete_file(switch_of(entry->record.machine.identity.name));
  delete_file(file_of(id));
  entries_.erase(id);
}

void MachineStore::power_on(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (!entries_.contains(id)) return;
  auto& entry = *entries_.at(id);
  auto record = entry.record;
  if (std::exchange(record.machine.running, true)) return;
  store(entry, record);
  entry.cut_off = {};
}

void MachineStore::install(const std::string& id, const std::function<void(Installation&)>& change) {
  const std::lock_guard lock(mutex_);
  if (!entries_.contains(id)) return;
  auto& entry = *entries_.at(id);
  auto record = entry.record;
  change(record.installed);
  if (record.installed != entry.record.installed) store(entry, record);
}

void MachineStore::set_unreachable(const std::string& name, bool unreachable) {
  unreachable ? write_file(switch_of(name), "") : delete_file(switch_of(name));
}

std::set<std::string> MachineStore::unreachable_names() const {
  std::set<std::string> names;
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(folder_.unreachable(), missing)) {
    names.insert(file.path().filename());
  }
  return names;
}

std::set<std::string> MachineStore::names_where(const std::function<bool(const Installation&)>& test) const {
  std::set<std::string> names;
  const std::lock_guard lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (test(entry->record.installed)) names.insert(entry->record.machine.identity.name);
  }
  return names;
}

std::optional<MachineStore::KubeletLock> MachineStore::voice_of(const std::string& id) const {
  auto entry = entry_of(id);
  if (!entry) return std::nullopt;
  KubeletLock kubelet_lock(entry);
  const std::lock_guard lock(mutex_);
  if (!entry->record.machine.running) return std::nullopt;
  kubelet_lock.record_ = current(*entry);
  kubelet_lock.stop_ = entry->cut_off.get_token();
  return kubelet_lock;
}

std::shared_ptr<MachineStore::Entry> MachineStore::entry_of(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : found->second;
}

MachineRecord MachineStore::current(const Entry& entry) const {
  auto record = entry.record;
  record.unreachable = access(switch_of(record.machine.identity.name).c_str(), F_OK) == 0;
  record.busy = entry.busy;
  return record;
}

void MachineStore::store(Entry& entry, MachineRecord record) const {
  write_file(file_of(record.machine.id), encode(record).dump());
  entry.record = std::move(record);
}

std::filesystem::path MachineStore::switch_of(const std::string& name) const {
  return folder_.unreachable() / http::escape(name);
}

}  // namespace repool::sandbox
