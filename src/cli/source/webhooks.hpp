// Posts notifications to the URLs that the policy's secrets hold.
#pragma once

#include "apply/ports/notifier.hpp"
#include "secrets/resolver.hpp"

namespace repool::cli {

// Throws if its secret is missing, or is no URL.
std::string webhook_url(const NotificationWebhook& webhook, secrets::Resolver& resolver);

class WebhookNotifier final : public apply::Notifier {
 public:
  explicit WebhookNotifier(secrets::Resolver& resolver) : resolver_(resolver) {}

  void send(const NotificationWebhook& webhook, const Notification& notification) override;

 private:
  secrets::Resolver& resolver_;
};

}  // namespace repool::cli
