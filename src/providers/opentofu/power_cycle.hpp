// Powers one machine off and on again, by two applies that delete and replace nothing.
#pragma once

#include <optional>
#include <string>

#include "providers/opentofu/module.hpp"
#include "providers/opentofu/record_store.hpp"

namespace repool::opentofu {

class PowerCycle {
 public:
  // `pool` is as the record store has it, and the machine `name` is Made there.
  PowerCycle(const Options& options, Module& module, RecordStore& record_store, PoolEntry pool,
             std::string name)
      : options_(options),
        module_(module),
        record_store_(record_store),
        pool_(std::move(pool)),
        name_(std::move(name)) {}

  // As Provider::power_cycle. A machine that is off, as after a cycle that was cut short, is only started.
  bool carry_out(const Recheck& recheck);

 private:
  // Nothing if the module cannot do it with all else kept. Throws if the guard has other objections.
  std::optional<SavedPlan> plan_power(bool on);
  void record_result();

  const Options& options_;
  Module& module_;
  RecordStore& record_store_;
  PoolEntry pool_;
  const std::string name_;
};

}  // namespace repool::opentofu
