#include "sandbox/fleet.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

MachineRecord Fleet::Entry::current() const {
  auto copy = record;
  copy.machine.running = running;
  return copy;
}

void Fleet::Entry::silence() {
  // A call that is cut off may still take effect later, so those under way get a chance to finish.
  const std::unique_lock quiet(speaking, 5s);
  cut_off.request_stop();
}

Fleet::Fleet(std::filesystem::path folder) : folder_(std::move(folder)) {
  if (!std::filesystem::exists(folder_)) return;
  for (const auto& file : std::filesystem::directory_iterator(folder_)) {
    if (file.path().extension() != ".json") continue;  // The draft of an interrupted write.
    const auto record = decode_machine(read_record(file));
    entries_[record.machine.id] = std::make_shared<Entry>(record);
  }
}

std::vector<MachineRecord> Fleet::list() const {
  std::vector<MachineRecord> records;
  const std::lock_guard lock(mutex_);
  records.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) records.push_back(entry->current());
  std::ranges::sort(
      records, {}, [](const auto& record) -> auto& { return record.machine.identity.name; });
  return records;
}

MachineRecord Fleet::create(MachineRecord wanted) {
  const auto& identity = wanted.machine.identity;
  const std::lock_guard lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    const auto& other = entry->record.machine.identity;
    if (other == identity) return entry->current();
    if (other.name != identity.name) continue;
    throw Error(
        fmt::format("cannot create machine {}: another machine has that name, in pool {} of cluster {}",
                    identity.name, other.pool, other.cluster));
  }
  wanted.machine.id = random_hex(16);
  wanted.machine.created = system_now();
  wanted.machine.running = true;
  write_file(file_of(wanted.machine.id), encode(wanted).dump());
  entries_[wanted.machine.id] = std::make_shared<Entry>(wanted);
  return wanted;
}

void Fleet::power_off(const std::string& id) {
  std::unique_lock lock(mutex_);
  if (!entries_.contains(id)) return;
  const auto entry = entries_.at(id);
  auto record = entry->record;
  record.machine.running = false;
  write_file(file_of(id), encode(record).dump());
  entry->running = false;
  lock.unlock();
  entry->silence();
}

void Fleet::destroy(const std::string& id) {
  const auto entry = find(id);
  if (!entry) return;
  entry->running = false;
  entry->silence();
  const std::lock_guard lock(mutex_);
  if (unlink(file_of(id).c_str()) != 0 && errno != ENOENT)
    throw_system_error("delete " + file_of(id).string());
  entries_.erase(id);
}

std::optional<Fleet::Voice> Fleet::voice_of(const std::string& id) const {
  auto entry = find(id);
  if (!entry) return std::nullopt;
  Voice voice(entry);
  if (!entry->running) return std::nullopt;
  return voice;
}

std::shared_ptr<Fleet::Entry> Fleet::find(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : found->second;
}

}  // namespace repool::sandbox
