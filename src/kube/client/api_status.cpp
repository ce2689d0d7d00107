#include "kube/client/api_status.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::kube {
namespace {

// Secrets go first, since half of one would no longer be recognised.
std::string server_text(std::string_view text, std::size_t longest) {
  const auto safe = log::redact(trim(text));
  return printable(safe.substr(0, longest)) + (safe.size() > longest ? "..." : "");
}

}  // namespace

ApiStatus status_from(const nlohmann::json& object) {
  ApiStatus status{
      .code = number_at(object, {"code"}).value_or(0),
      .from_api = text_at(object, {"kind"}) == "Status",
      .reason = text_at(object, {"reason"}),
      .kind = text_at(object, {"details", "kind"}),
      .name = text_at(object, {"details", "name"}),
      .retry_after = std::max(number_at(object, {"details", "retryAfterSeconds"}).value_or(0), 0) * 1s};
  auto message = text_at(object, {"message"});
  for (const auto& cause : array_at(object, {"details", "causes"})) {
    status.causes.insert(text_at(cause, {"reason"}));
    const auto detail = text_at(cause, {"message"});
    if (message.find(detail) == std::string::npos) message += (message.ends_with('.') ? " " : "; ") + detail;
  }
  status.message = server_text(message.empty() ? status.reason : message, 1000);
  return status;
}

ApiStatus status_of(const http::Response& response) {
  auto status = status_from(parse_or_null(response.body));
  if (!status.from_api) status = {.message = server_text(response.body, 200)};
  status.code = response.status;
  if (const auto header = response.headers.find("retry-after"); header != response.headers.end()) {
    if (const auto seconds = parse_count(header->second)) status.retry_after = *seconds * 1s;
  }
  return status;
}

bool says(const ApiStatus& status, std::string_view words) {
  return status.from_api && status.message.find(words) != std::string::npos;
}

bool is_admission_refusal(const ApiStatus& status) {
  return says(status, "admission webhook \"") || says(status, "ValidatingAdmissionPolicy '") ||
         says(status, "failed calling webhook \"");
}

bool says_not_found(const ApiStatus& status, const std::string& kind, const std::string& name) {
  return status.code == 404 && status.reason == "NotFound" && status.kind == kind && status.name == name;
}

void throw_status(const std::string& activity, const ApiStatus& status) {
  const auto text = fmt::format("cannot {}: {} (HTTP {})", activity,
                                status.message.empty() ? "no reason given" : status.message, status.code);
  if (is_transient(status.code)) throw Unavailable(text);
  throw Error(text);
}

}  // namespace repool::kube
