// Services and admission webhooks as model values, and what admission says to a pod's replacement.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <stop_token>
#include <string>
#include <vector>

#include "kube/client/client.hpp"
#include "model/workload.hpp"

namespace repool::kube {

Service service_from(const nlohmann::json& object);
// Those of a MutatingWebhookConfiguration or a ValidatingWebhookConfiguration.
std::vector<Webhook> webhooks_from(const nlohmann::json& configuration);

// As apply::Cluster::read_admission.
std::string read_admission(Client& client, const Pod& pod, const std::stop_token& stop);

}  // namespace repool::kube
