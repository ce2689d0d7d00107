// A firewall's rules. Those that come from a policy say so in their descriptions, so that they can be told
// from people's edits, and be undone when the policy no longer has them.
#pragma once

#include <string>
#include <vector>

#include "model/firewall.hpp"
#include "providers/hetzner/resources.hpp"

namespace repool::hetzner {

using Rules = std::vector<FirewallRule>;

Rules first_rules(Role role, const FirewallSources& sources);
// With only these sources for their ports, and with a port that has lost its sources open again. All that
// concerns other ports stays.
Rules with_sources(Rules rules, const FirewallSources& sources);
FirewallSources sources_in(const Rules& rules);

Json rules_json(const Rules& rules);

}  // namespace repool::hetzner
