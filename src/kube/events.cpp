#include "kube/events.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <atomic>
#include <random>
#include <utility>

#include "kube/objects/fields.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

constexpr std::size_t most_pending_events = 1000;
constexpr std::size_t longest_event_message = 1000;
constexpr Duration event_flush_limit = 1s;
constexpr Duration forbidden_events_retry = 10min;

std::string event_message(const std::string& text) {
  auto message = printable(log::redact(text));
  if (message.size() <= longest_event_message) return message;
  auto end = longest_event_message;
  const auto continues_a_letter = [](char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
  };
  while (continues_a_letter(message[end])) --end;
  return message.substr(0, end) + "...";
}

// An Event's time is in whole seconds, so the names have to keep those of one second in order.
std::string event_name(const std::string& node, Time at) {
  static const auto process = std::random_device()() & 0xffffU;
  static std::atomic<unsigned> serial;
  return fmt::format("{}.{:x}{:06x}{:04x}", node, at.time_since_epoch().count(), serial++ & 0xffffffU,
                     process);
}

nlohmann::json event_object(const NodeEvent& event, Time at) {
  nlohmann::json object{{"apiVersion", "v1"},
                        {"kind", "Event"},
                        {"type", event.warning ? "Warning" : "Normal"},
                        {"reason", event.reason},
                        {"message", event_message(event.message)},
                        {"firstTimestamp", format_time(at)},
                        {"lastTimestamp", format_time(at)},
                        {"count", 1},
                        {"reportingComponent", "repool"}};
  object["metadata"]["name"] = event_name(event.node, at);
  object["source"]["component"] = "repool";
  object["involvedObject"] = {
      {"apiVersion", "v1"}, {"kind", "Node"}, {"name", event.node}, {"uid", event.node_uid}};
  return object;
}

}  // namespace

EventWriter::~EventWriter() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, event_flush_limit, [&] { return queue_.empty(); });
}

void EventWriter::post(const NodeEvent& event) {
  const std::lock_guard lock(mutex_);
  const Time now = system_now();
  if (now < forbidden_until_ || queue_.size() >= most_pending_events) return;
  try {
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    queue_.push_back({event, now});
    changed_.notify_all();
  } catch (const std::exception& error) {
    log::debug(std::string("an Event is not written: ") + error.what());
  }
}

void EventWriter::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const auto pending = queue_.front();
    lock.unlock();
    write(pending, stop);
    lock.lock();
    queue_.pop_front();
    if (system_now() < forbidden_until_) queue_.clear();
    changed_.notify_all();
  }
}

void EventWriter::write(const Pending& pending, const std::stop_token& stop) {
  try {
    // Kubernetes keeps the Events of all that has no namespace in this one.
    const Call call{.method = "POST",
                    .path = "/api/v1/namespaces/default/events",
                    .body = to_json_text(event_object(pending.event, pending.at)),
                    .retry = false,
                    .stop = stop};
    const auto response = client_.send(call);
    if (http::succeeded(response)) return;
    if (response.status != 403) client_.fail(call, response);
    std::unique_lock lock(mutex_);
    forbidden_until_ = system_now() + forbidden_events_retry;
    if (std::exchange(has_warned_, true)) return;
    lock.unlock();
    log::warning("no Events are written, since this login may not create events in the namespace default");
  } catch (const std::exception& error) {
    log::debug(std::string("an Event is not written: ") + error.what());
  }
}

}  // namespace repool::kube
