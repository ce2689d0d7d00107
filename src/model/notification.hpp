// What a webhook is told about a rollout.
#pragma once

#include <string>

#include "model/host.hpp"

namespace repool {

struct NotificationWebhook {
  enum class Format { Json, Slack };
  SecretRef secret;  // Its key `url` has the address.
  Format format = Format::Json;
  bool operator==(const NotificationWebhook&) const = default;
};

struct Notification {
  enum class Event { Started, NeedsPerson, Halted, Finished };
  Event event = Event::Started;
  std::string cluster;
  std::string commit;
  bool is_sandbox = false;
  std::string reason;  // The wait's, if one is the cause.
  std::string message;
  std::string command;
};

}  // namespace repool
