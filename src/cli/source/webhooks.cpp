#include "cli/source/webhooks.hpp"

#include <fmt/format.h>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "report/notification.hpp"
#include "support/http/client.hpp"

namespace repool::cli {

std::string webhook_url(const NotificationWebhook& webhook, secrets::Resolver& resolver) {
  std::string url(trim(resolver.value(webhook.secret, "url")));
  if (!UrlParts(url).is_web()) throw Error("its url does not start with http:// or https://");
  return url;
}

void WebhookNotifier::send(const NotificationWebhook& webhook, const Notification& notification) {
  constexpr Duration limit = 5s;
  const auto url = webhook_url(webhook, resolver_);
  int status = 0;
  // libcurl's own words name the host, which may be all of the secret.
  try {
    status = http::Client()
                 .send({.method = "POST",
                        .url = url,
                        .headers = {"Content-Type: application/json"},
                        .body = report::notification_body(notification, webhook.format),
                        .timeout = limit,
                        .on_data = [](std::string_view) { return false; },
                        .body_limit = std::size_t{1024} * 1024})
                 .status;
  } catch (const Unavailable&) {
    throw Error("it cannot be reached, or gave no answer within " + format_duration(limit));
  } catch (const Error&) {
    throw Error("its url, its TLS certificate or its answer is not valid");
  }
  if (status / 100 != 2) throw Error(fmt::format("it answered HTTP {}", status));
}

}  // namespace repool::cli
