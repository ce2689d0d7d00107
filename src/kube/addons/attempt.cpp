#include "kube/addons/attempt.hpp"

#include <nlohmann/json.hpp>

#include "kube/client/api_status.hpp"
#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

bool is_absent(const http::Response& response) {
  return response.status == 404 && status_of(response).from_api;
}

}  // namespace

void AddonAttempt::require_go_on() const {
  if (stop.stop_requested() || !request.may_go_on())
    throw Unavailable("add-on " + addon().name + " was interrupted; the next run applies it again");
}

bool AddonAttempt::pause_before(Deadline deadline) const {
  pause_unless_stopped(100ms, stop);
  require_go_on();
  return std::chrono::steady_clock::now() < deadline;
}

void AddonAttempt::delete_object(const std::string& path) const {
  require_go_on();
  const Call call{
      .method = "DELETE", .path = with_query(path, "propagationPolicy", "Background"), .stop = stop};
  const auto response = client.send(call);
  if (!http::succeeded(response) && !is_absent(response)) client.fail(call, response);
}

nlohmann::json read_object(Client& client, const std::string& path, const std::stop_token& stop) {
  const Call call{.path = path, .stop = stop};
  const auto response = client.send(call);
  return is_absent(response) ? nlohmann::json() : client.body_of(call, response);
}

Call apply_call(const std::string& path, std::string object, const std::stop_token& stop) {
  return {.method = "PATCH",
          .path = path + "?fieldManager=repool&force=true&fieldValidation=Strict",
          .body = std::move(object),
          .content_type = "application/apply-patch+yaml",
          .stop = stop};
}

}  // namespace repool::kube
