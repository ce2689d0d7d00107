// The SSH keys and credentials that a run will need, and who needs each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/desired.hpp"
#include "model/record.hpp"
#include "secrets/resolver.hpp"

namespace repool::secrets {

// The hosts that need each, in words.
using Needs = std::map<SecretRef, std::vector<std::string>>;

// The static hosts of `spec`, and the recorded ones that have left it and so have to be reset. Either may be
// null.
Needs needs_of(const ClusterSpec* spec, const ClusterRecord* record);
// The recorded hosts, with the logins that were recorded.
Needs recorded_needs(const ClusterRecord* record);

// A sentence for each that does not resolve to a private key.
std::vector<std::string> unmet(const Needs& needs, Resolver& resolver);
// A sentence for each whose credentials do not resolve.
std::vector<std::string> unmet(const CloudProviders& providers, Resolver& resolver);

}  // namespace repool::secrets
