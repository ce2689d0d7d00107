// The pods behind admission webhooks, and the webhooks that a pod's requests reach.
#pragma once

#include <map>

#include "model/workload.hpp"

namespace repool::diff {

struct WebhookBackend {
  const Webhook* webhook = nullptr;
  bool is_needed_for_itself =
      false;              // The webhook has to admit its replacement, and no other backend is Ready.
  bool is_alone = false;  // No other backend is starting either.
};

// Those of the webhooks that fail closed. It refers to the workloads.
std::map<const Pod*, WebhookBackend> webhook_backends(const Workloads& workloads);

// The first that has this flag and looks at the pod's namespace, or null.
const Webhook* eviction_webhook(const Workloads& workloads, const Pod& pod, bool Webhook::*flag);

}  // namespace repool::diff
