// The sandbox's machines, one file each. Only the supervisor changes them. May be used from several threads.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <stop_token>
#include <vector>

#include "sandbox/store/folder.hpp"
#include "sandbox/store/serialization.hpp"

namespace repool::sandbox {

class MachineStore {
  struct Entry;

 public:
  // Leave to act as a machine's kubelet. Powering the machine off waits for it, so keep it briefly.
  class KubeletLock {
   public:
    // As it was when the leave was given.
    const MachineRecord& record() const { return record_; }
    // For its calls, in case they hang.
    std::stop_token stop() const { return stop_; }

   private:
    friend MachineStore;
    explicit KubeletLock(std::shared_ptr<Entry> entry) : entry_(std::move(entry)), lock_(entry_->speaking) {}
    std::shared_ptr<Entry> entry_;
    std::shared_lock<std::shared_timed_mutex> lock_;
    MachineRecord record_;
    std::stop_token stop_;
  };

  // Held through a task on a machine, which a caller that was killed may have left running. It waits for the
  // task before it, and the machine is busy meanwhile.
  class TaskLock {
   public:
    TaskLock(const MachineStore& machine_store, const std::string& id);
    ~TaskLock();
    TaskLock(const TaskLock&) = delete;
    TaskLock& operator=(const TaskLock&) = delete;

   private:
    std::shared_ptr<Entry> entry_;  // Null if the machine is gone.
    std::unique_lock<std::mutex> lock_;
  };

  explicit MachineStore(Folder folder);

  // By name.
  std::vector<MachineRecord> list() const;
  std::vector<MachineRecord> list(const std::string& cluster, std::optional<Role> role = {}) const;
  // Nothing if it is gone.
  std::optional<MachineRecord> find(const std::string& id) const;
  // Gives `wanted` its ID and time, or returns the machine that has its identity already.
  MachineRecord create(MachineRecord wanted);
  // When these return, its kubelet has made its last call.
  void power_off(const std::string& id);
  void destroy(const std::string& id);
  // Does nothing if it runs or is gone.
  void power_on(const std::string& id);

  // Does nothing if it is gone.
  void install(const std::string& id, const std::function<void(Installation&)>& change);

  // People may also do this themselves, by a file.
  void set_unreachable(const std::string& name, bool unreachable);
  std::set<std::string> unreachable_names() const;
  std::set<std::string> names_where(const std::function<bool(const Installation&)>& test) const;

  // Nothing if it is off or gone.
  std::optional<KubeletLock> voice_of(const std::string& id) const;

 private:
  struct Entry {
    explicit Entry(MachineRecord first) : record(std::move(first)) {}
    // `calls` is `cut_off` as it was when the machine was powered off.
    void silence(std::stop_source& calls);

    MachineRecord record;  // Under the machine store's mutex.
    std::shared_timed_mutex speaking;
    std::mutex at_work;
    std::atomic<bool> busy = false;
    std::stop_source
        cut_off;  // Under the machine store's mutex. A new one for each time that it is powered on.
  };

  std::shared_ptr<Entry> entry_of(const std::string& id) const;
  MachineRecord current(const Entry& entry) const;
  void store(Entry& entry, MachineRecord record) const;
  std::filesystem::path file_of(const std::string& id) const { return folder_.machines() / (id + ".json"); }
  std::filesystem::path switch_of(const std::string& name) const;

  Folder folder_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace repool::sandbox
