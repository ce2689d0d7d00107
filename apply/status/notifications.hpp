// What the policy's webhooks are told. Each thing is told once, since the status says what has been.
#pragma once

#include <vector>

#include "apply/pass/reconcile_request.hpp"

namespace repool::apply {

// What is news in `record`, which gets the `notified` of `stored` and of these. They are to be sent once it
// is stored.
std::vector<Notification> due_notifications(const ClusterRecord* stored, ClusterRecord& record, Time now);

// A failure is only a warning.
void send_notifications(const Ports& ports, const std::vector<NotificationWebhook>& webhooks,
                        const std::vector<Notification>& notifications);

}  // namespace repool::apply
