// Keeps each gate's gate state as the ConfigMap kube-system/repool-gate-NAME. The contracts are those of
// apply::Gates.
#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "kube/client/client.hpp"
#include "model/gate.hpp"

namespace repool::kube {

std::vector<GateState> list_gate_states(Client& client, const std::stop_token& stop);
std::optional<GateState> store_gate_state(Client& client, const GateState& gate_state,
                                          const std::stop_token& stop);
bool remove_gate_state(Client& client, const GateState& gate_state, const std::stop_token& stop);

}  // namespace repool::kube
