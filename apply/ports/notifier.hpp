// The port to the policy's webhooks.
#pragma once

#include "model/notification.hpp"

namespace repool::apply {

class Notifier {
 public:
  virtual ~Notifier() = default;

  // Tries once, for a few seconds. Throws Error, whose text has no part of the URL.
  virtual void send(const NotificationWebhook& webhook, const Notification& notification) = 0;
};

}  // namespace repool::apply
