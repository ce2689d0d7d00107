// The sandbox's machines, one file each. Only the supervisor changes them. May be used from several threads.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <stop_token>
#include <vector>

#include "sandbox/records.hpp"

namespace repool::sandbox {

class Fleet {
  struct Entry;

 public:
  // Leave to act as a machine's kubelet. Powering the machine off waits for it, so keep it briefly.
  class Voice {
   public:
    const MachineRecord& record() const { return entry_->record; }
    // For its calls, in case they hang.
    std::stop_token stop() const { return entry_->cut_off.get_token(); }

   private:
    friend Fleet;
    explicit Voice(std::shared_ptr<Entry> entry) : entry_(std::move(entry)), lock_(entry_->speaking) {}
    std::shared_ptr<Entry> entry_;
    std::shared_lock<std::shared_timed_mutex> lock_;
  };

  explicit Fleet(std::filesystem::path folder);

  // By name.
  std::vector<MachineRecord> list() const;
  // Gives `wanted` its ID and time, or returns the machine that has its identity already.
  MachineRecord create(MachineRecord wanted);
  // When these return, its kubelet has made its last call.
  void power_off(const std::string& id);
  void destroy(const std::string& id);

  // Nothing if it is off or gone.
  std::optional<Voice> voice_of(const std::string& id) const;

 private:
  struct Entry {
    explicit Entry(MachineRecord first) : record(std::move(first)), running(record.machine.running) {}
    MachineRecord current() const;
    void silence();

    const MachineRecord record;
    std::atomic<bool> running;
    std::shared_timed_mutex speaking;
    std::stop_source cut_off;
  };

  std::shared_ptr<Entry> find(const std::string& id) const;
  std::filesystem::path file_of(const std::string& id) const { return folder_ / (id + ".json"); }

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace repool::sandbox
