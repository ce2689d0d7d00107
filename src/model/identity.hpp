// Names and spec hashes. Machines carry both for life, so neither may change for the same input.
#pragma once

#include <string>
#include <vector>

#include "model/desired.hpp"
#include "model/record.hpp"

namespace repool {

// "v1-MACHINE-TEMPLATE": a hash of the machine spec, and one of the template revision.
std::string spec_hash(const Pool& pool);
// "v1-ENDPOINT-static": a static host is known by its address alone.
std::string host_hash(const std::string& endpoint);
bool is_host_hash(const std::string& hash);
inline bool is_on_static_host(const MachineIdentity& node) { return is_host_hash(node.spec_hash); }
// Whether this repool made the hash, rather than a later one.
bool is_known_hash(const std::string& hash);
// Whether two hashes differ at most in the template revision.
bool same_machine_spec(const std::string& hash, const std::string& other);

// `host` is the endpoint, for a static pool.
MachineIdentity identity_of(const std::string& cluster, const Pool& pool, int ordinal, const Version& version,
                            const std::string& host = "");

// That of another node of the same dynamic pool and version. It saves the hashing.
MachineIdentity renumbered(MachineIdentity node, int ordinal);

// That of the machine which replaces this one for its age. Both exist for a while, so it needs another name.
MachineIdentity successor_of(MachineIdentity node);

// Whether this is the form in which the node's pool was applied to it.
bool describes(const PoolRecord& pool, const MachineIdentity& node);

// As "image ubuntu-22.04 -> ubuntu-24.04", by the manifest's field names.
std::vector<std::string> changed_fields(const MachineSpec& before, const MachineSpec& after);

// Regions such as "Germany West Central" are not valid label values as they stand.
std::string label_value(std::string text);

}  // namespace repool
