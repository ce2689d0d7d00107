// Takes one pool from its record to what is asked of it: plan, judge, write ahead, apply, record.
#pragma once

#include <exception>
#include <map>
#include <set>
#include <string>

#include "providers/opentofu/module.hpp"
#include "providers/opentofu/record_store.hpp"

namespace repool::opentofu {

// By machine name. What earlier applies left unfinished is removed as well, unless it is ordered again.
struct PoolChanges {
  std::map<std::string, providers::CreateRequest> orders;  // For machines that are not Made.
  std::set<std::string> stopping;
  std::set<std::string> leaving;
  std::multimap<std::string, Recheck> rechecks;
};

using Failures = std::map<std::string, std::exception_ptr>;  // By machine name.

std::exception_ptr foreign_machine(const std::string& name);

class PoolChange {
 public:
  // `pool` is in the record store, and is kept equal to what is saved there.
  PoolChange(const Options& options, Module& module, RecordStore& record_store, PoolEntry& pool)
      : options_(options), module_(module), record_store_(record_store), pool_(pool) {}

  // Returns the wishes that failed. With no wish at all, it throws instead.
  Failures carry_out(PoolChanges wishes);

 private:
  struct Verdict {
    SavedPlan plan;
    std::vector<std::string> objections;
  };

  // These return false if the wishes changed under them, so that it takes another plan.
  bool attempt();
  bool converge();
  bool write_ahead_and_apply(const SavedPlan& plan);
  bool is_still_allowed();

  void adopt_leftovers();
  Verdict judged_plan();
  bool revive(const ModulePlan& plan);
  bool learn(const PoolEntry& seen);
  void record_results();
  void record_deletions();
  std::string breach_of_contract(const MachineEntry& machine, const ModuleState& state) const;
  void fail(const std::string& name, const std::exception_ptr& failure);
  std::set<std::string> wished_for() const;
  PoolEntry wanted() const;
  StringMap user_data() const;
  void save(const PoolEntry& pool);

  const Options& options_;
  Module& module_;
  RecordStore& record_store_;
  PoolEntry& pool_;
  PoolChanges wishes_;
  Failures failures_;
  std::set<std::string> unfinished_;  // The addresses that the last apply did not get done.
};

}  // namespace repool::opentofu
