// A notification as a webhook gets it.
#pragma once

#include <string>

#include "model/notification.hpp"

namespace repool::report {

std::string notification_body(const Notification& notification, NotificationWebhook::Format format);

}  // namespace repool::report
