#include "kube/client/watch.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "kube/client/api_status.hpp"
#include "kube/objects/fields.hpp"
#include "kube/objects/partial_parse.hpp"
#include "model/backoff.hpp"
#include "model/error.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::size_t largest_event = std::size_t{16} * 1024 * 1024;
// A watch that ends sooner, with no event, proves nothing about the collection.
constexpr Duration shortest_sound_watch = 1s;
constexpr Duration forbidden_retry = 15s;

void notify(const auto& handler, const auto&... arguments) {
  if (handler) handler(arguments...);
}

// The object of an ERROR is a Status.
nlohmann::json outline_of_events(const nlohmann::json* object) {
  if (object == nullptr) return true;
  nlohmann::json outline{{"type", true}, {"object", *object}};
  for (const char* field : {"kind", "code", "reason", "message", "details"}) outline["object"][field] = true;
  outline["object"]["metadata"]["resourceVersion"] = true;
  return outline;
}

}  // namespace

struct Watch::State {
  State(Client& api, std::string collection, WatchHandlers given)
      : client(api), path(std::move(collection)), handlers(std::move(given)) {}

  void run(const std::stop_token& stop) {
    Backoff backoff(client.limits().first_pause, client.limits().longest_pause);
    do {
      attempt = {};
      std::exception_ptr failure;
      try {
        if (version.empty()) list(stop);
        if (attempt.forbidden || !follow(stop)) {
          gain_touch();
          version.clear();
          pause_unless_stopped(forbidden_retry, stop);
          continue;
        }
      } catch (const std::exception& error) {
        if (!stop.stop_requested()) log::debug(error.what());
        failure = std::current_exception();
      } catch (...) {
        failure = std::make_exception_ptr(Error(fmt::format("cannot watch {}: a handler failed", path)));
      }
      lose_touch(failure);
      // Only a watch that worked is resumed. After an outage the server may not have our version at all.
      const bool worked = attempt.opened && !attempt.spoilt &&
                          (attempt.events > 0 || SteadyClock::now() - *attempt.opened > shortest_sound_watch);
      worked ? backoff.reset() : version.clear();
    } while (pause_unless_stopped(backoff.next(), stop));
  }

  void list(const std::stop_token& stop) {
    notify(handlers.on_list_begin);
    version = client.list(
        path, [this](const nlohmann::json& item) { notify(handlers.on_listed, item); },
        {.on_restart = [this] { notify(handlers.on_list_begin); },
         .stop = stop,
         .excuses =
             [this](const http::Response& response) { return attempt.forbidden = is_excused(response); },
         .outline = handlers.outline});
    notify(handlers.on_forbidden, attempt.forbidden);
    notify(handlers.on_list_version, version);
    notify(handlers.on_list_end);
  }

  bool is_excused(const http::Response& response) const {
    return handlers.on_forbidden && response.status == 403;
  }

  // False if it may list, but not watch.
  bool follow(const std::stop_token& stop) {
    const auto& limits = client.limits();
    Call call{.path = with_query(path, "watch", "true"), .stop = stop};
    call.path = with_query(call.path, "resourceVersion", version);
    call.path = with_query(call.path, "allowWatchBookmarks", "true");
    call.path = with_query(call.path, "timeoutSeconds", std::to_string(limits.watch_for.count()));
    const auto response = client.stream(call, {.limit = limits.watch_for + limits.watch_grace,
                                               .on_open = [this] { gain_touch(); },
                                               .on_data = [this](std::string_view piece) { take(piece); }});
    if (is_excused(response)) return false;
    if (!http::succeeded(response) && response.status != 410) client.fail(call, response);
    return true;
  }

  void take(std::string_view piece) {
    attempt.last_heard = SteadyClock::now();
    attempt.spoilt = true;  // Unless all of this piece is taken in.
    for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
      attempt.line += piece.substr(0, end);
      piece.remove_prefix(end + 1);
      if (attempt.line.find_first_not_of(" \r") != std::string::npos)
        take_event(parse_outlined(attempt.line, event_outline));
      attempt.line.clear();
    }
    attempt.line += piece;
    if (attempt.line.size() > largest_event) {
      throw Error(fmt::format("cannot watch {}: an event is larger than 16 MiB", path));
    }
    attempt.spoilt = false;
  }

  void take_event(const nlohmann::json& event) {
    const auto type = text_at(event, {"type"});
    const auto& object = value_at(event, {"object"});
    if (type == "ERROR") {
      const auto status = status_from(object);
      if (status.code != 410) throw_status("watch " + path, status);
      throw Unavailable(fmt::format("the watch of {} expired, and is catching up", path));
    }
    auto reached = text_at(object, {"metadata", "resourceVersion"});
    const bool changed = type == "ADDED" || type == "MODIFIED";
    if (reached.empty() || !(changed || type == "DELETED" || type == "BOOKMARK")) {
      throw Error(fmt::format("cannot watch {}: the server sent something that is not an event", path));
    }
    if (changed) notify(handlers.on_changed, object);
    if (type == "DELETED") notify(handlers.on_deleted, object);
    version = std::move(reached);
    ++attempt.events;
  }

  void gain_touch() {
    attempt.opened = attempt.last_heard = SteadyClock::now();
    const std::lock_guard lock(mutex);
    health = {.current = true};
    ever_current = true;
    health_changed.notify_all();
  }

  void lose_touch(const std::exception_ptr& failure) {
    const auto now = SteadyClock::now();
    // A watch that had to be timed out may have been dead ever since it was last heard.
    const bool overdue = failure && attempt.opened && now - *attempt.opened > client.limits().watch_for;
    const std::lock_guard lock(mutex);
    if (health.current) out_of_touch_since = overdue ? attempt.last_heard : now;
    health.current = false;
    if (failure) health.failure = failure;
    health_changed.notify_all();
  }

  Client& client;
  const std::string path;
  const WatchHandlers handlers;
  const nlohmann::json event_outline = outline_of_events(handlers.outline);

  // Only the watch's thread touches these.
  std::string version;  // Empty: it has to list.
  struct Attempt {
    std::optional<SteadyClock::time_point> opened;
    SteadyClock::time_point last_heard;
    std::string line;
    std::size_t events = 0;
    bool spoilt = false;
    bool forbidden = false;
  } attempt;

  std::mutex mutex;
  std::condition_variable_any health_changed;
  WatchHealth health;
  bool ever_current = false;
  SteadyClock::time_point out_of_touch_since = SteadyClock::now();

  // Last, so that it starts after the rest is made and ends before the rest is destroyed.
  std::jthread thread{[this](const std::stop_token& stop) { run(stop); }};
};

Watch::Watch(Client& client, std::string path, WatchHandlers handlers)
    : state_(std::make_unique<State>(client, std::move(path), std::move(handlers))) {}

Watch::~Watch() = default;

WatchHealth Watch::health() const {
  const std::lock_guard lock(state_->mutex);
  return state_->health;
}

void Watch::require_current(const std::stop_token& stop) const {
  auto& state = *state_;
  const auto& limits = state.client.limits();
  std::unique_lock lock(state.mutex);
  state.health_changed.wait_until(lock, stop, state.out_of_touch_since + limits.first_list,
                                  [&] { return state.ever_current || state.health.failure; });
  if (state.health.current) return;
  if (state.ever_current && SteadyClock::now() - state.out_of_touch_since <= limits.stale_after) return;
  if (state.health.failure) std::rethrow_exception(state.health.failure);
  throw Unavailable(
      fmt::format("cannot {} {}: {}", state.ever_current ? "watch" : "list", state.path,
                  stop.stop_requested() ? "stopped" : "the API server has not answered in time"));
}

}  // namespace repool::kube
