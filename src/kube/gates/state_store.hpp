// Keeps each gate's passage as the ConfigMap kube-system/repool-gate-NAME. The contracts are those of
// apply::Gates.
#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "kube/client/client.hpp"
#include "model/gate.hpp"

namespace repool::kube {

std::vector<Passage> list_passages(Client& client, const std::stop_token& stop);
std::optional<Passage> store_passage(Client& client, const Passage& passage, const std::stop_token& stop);
bool remove_passage(Client& client, const Passage& passage, const std::stop_token& stop);

}  // namespace repool::kube
