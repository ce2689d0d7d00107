// Decides whether a plan may be applied. A change passes only if it is known to spare every machine that
// stays: what cannot be told from a machine or a disk counts as one.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "providers/opentofu/module_plan.hpp"
#include "providers/opentofu/record.hpp"

namespace repool::opentofu {

// Why not; nothing if it may. The machines of `wanted` that are Made are to stay as they are, except that
// those in `stopping` may be stopped or deleted.
std::vector<std::string> objections(const ModulePlan& plan, const PoolEntry& wanted,
                                    const std::set<std::string>& stopping);

// The same, for what the plan says that the module's output will be.
std::vector<std::string> output_objections(const ModulePlan& plan, const PoolEntry& wanted,
                                           const std::set<std::string>& stopping);

// Whether all objections are to undoing what the cloud has just done, as while a machine is shutting down.
bool only_fights_drift(const ModulePlan& plan, const PoolEntry& wanted,
                       const std::set<std::string>& stopping);

// For a power cycle, which may delete and replace nothing at all: the changes that would, in words.
std::vector<std::string> losses(const ModulePlan& plan);

// Throws the objections; as Unavailable if they may pass.
[[noreturn]] void refuse_plan(const PoolEntry& pool, std::vector<std::string> objections,
                              bool may_pass = false);

// For a plan of the whole module, which must not pass over the policy's sources in silence.
std::vector<std::string> firewall_objections(const ModulePlan& plan, const PoolEntry& wanted);

}  // namespace repool::opentofu
