// The ConfigMap kube-system/repool-addons, which has the state of each add-on as JSON under its name.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "kube/client/client.hpp"
#include "model/addon.hpp"

namespace repool::kube {

AddonStates read_addon_states(Client& client, const std::stop_token& stop);
void store_addon_state(Client& client, const std::string& name, const std::optional<AddonState>& state,
                       const std::stop_token& stop);
// Why a state could not be stored now, by a dry run. Empty if it could. An add-on that brings such a webhook
// would keep its own revert out.
std::string why_state_is_unwritable(Client& client, const std::stop_token& stop);

}  // namespace repool::kube
