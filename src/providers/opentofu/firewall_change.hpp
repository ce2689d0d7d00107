// Gives one pool's firewall new sources, or undoes its drift.
#pragma once

#include "providers/opentofu/module.hpp"
#include "providers/opentofu/record_store.hpp"

namespace repool::opentofu {

// It applies only the firewall resources, so that nothing else that is wrong with the pool keeps repool
// locked out. `pool` is in the record store.
void change_firewall(Module& module, RecordStore& record_store, PoolEntry pool,
                     const FirewallSources& sources, const Recheck& recheck);

}  // namespace repool::opentofu
