#include "apply/pass/event_recorder.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace repool::apply {
namespace {

// Against a flood, as when something else undoes a change as fast as it is made.
constexpr int most_events_of_a_node = 25;
constexpr Duration allowance_span = 10min;
// A wait that is missing from a pass or two has not ended.
constexpr Duration longest_gap_in_a_wait = 1min;
// Every drain has such waits for a moment.
constexpr Duration lasting = 10s;

struct WaitEvent {
  std::string_view wait;
  const char* event;
  Duration after;
};

// Kubernetes tells of a node that is not Ready by itself.
constexpr std::array wait_events{
    WaitEvent{wait_reasons::locked, event_reasons::waiting_for_unlock, 0s},
    WaitEvent{wait_reasons::draining, event_reasons::drain_held, lasting},
    WaitEvent{wait_reasons::gate, event_reasons::drain_held, lasting},
    WaitEvent{wait_reasons::volume_attached, event_reasons::drain_held, lasting},
    WaitEvent{wait_reasons::drain_timed_out, event_reasons::drain_timed_out, 0s},
    WaitEvent{wait_reasons::outside_window, event_reasons::drain_paused, 0s},
    WaitEvent{wait_reasons::suspended, event_reasons::drain_paused, 0s},
    WaitEvent{wait_reasons::local_volume, event_reasons::waiting, 0s},
    WaitEvent{wait_reasons::risk, event_reasons::waiting, 0s},
    WaitEvent{wait_reasons::too_many_dead, event_reasons::waiting, 0s},
    WaitEvent{wait_reasons::node_cordoned, event_reasons::waiting, 0s},
    WaitEvent{wait_reasons::change_failed, event_reasons::waiting, 0s},
    WaitEvent{wait_reasons::workload_down, event_reasons::waiting, 0s},
    WaitEvent{wait_reasons::replacement_not_ready, event_reasons::drain_held, 0s},
    WaitEvent{wait_reasons::replacement_refused, event_reasons::drain_held, 0s},
    WaitEvent{wait_reasons::job_running, event_reasons::drain_held, lasting},
    WaitEvent{wait_reasons::node_unfit, event_reasons::waiting, lasting},
    WaitEvent{wait_reasons::recovering, event_reasons::waiting, lasting},
    WaitEvent{wait_reasons::control_plane, event_reasons::waiting, lasting},
    WaitEvent{wait_reasons::unexplained_member, event_reasons::waiting, lasting},
    WaitEvent{wait_reasons::host_unreachable, event_reasons::waiting, lasting}};

bool is_warning_event(const std::string& reason) {
  return reason == event_reasons::drain_timed_out || reason == event_reasons::drain_abandoned ||
         reason == event_reasons::powered_off;
}

}  // namespace

EventRecorder::EventRecorder(const std::vector<Wait>& told, Time now) {
  for (const auto& wait : told) periods_[{wait.node, wait.reason}] = {now, now, true};
}

void EventRecorder::tell(Cluster& api, const Node& node, const std::string& reason,
                         const std::string& message, Time now) {
  const std::lock_guard lock(mutex_);
  if (reason == event_reasons::drain_started || reason == event_reasons::removed) drained_.erase(node.name);
  const bool ends_drain = reason == event_reasons::drained || reason == event_reasons::drain_abandoned;
  if (!ends_drain || drained_.insert(node.name).second) post(api, node, reason, message, now);
}

void EventRecorder::tell_waits(Cluster& api, const std::vector<Node>& nodes, const std::vector<Wait>& waits,
                               Time now) {
  const std::lock_guard lock(mutex_);
  for (const auto& wait : waits) {
    const auto* kind = std::ranges::find(wait_events, wait.reason, &WaitEvent::wait);
    if (kind == wait_events.end()) continue;
    auto& period = periods_.try_emplace({wait.node, wait.reason}, WaitPeriod{now}).first->second;
    period.last_seen = now;
    if (period.told || now < period.began + kind->after) continue;
    period.told = true;
    if (const auto node = std::ranges::find(nodes, wait.node, &Node::name); node != nodes.end())
      post(api, *node, kind->event, wait.message, now);
  }
  std::erase_if(periods_,
                [&](const auto& entry) { return now > entry.second.last_seen + longest_gap_in_a_wait; });
  std::erase_if(allowances_, [&](const auto& entry) { return now >= entry.second.ends; });
}

bool EventRecorder::has_told_all() {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(periods_, [](const auto& entry) { return entry.second.told; });
}

void EventRecorder::post(Cluster& api, const Node& node, const std::string& reason,
                         const std::string& message, Time now) {
  auto& allowance = allowances_[node.name];
  if (now >= allowance.ends) allowance = {now + allowance_span};
  if (++allowance.spent <= most_events_of_a_node)
    api.post_event({node.name, node.uid, reason, message, is_warning_event(reason)});
}

}  // namespace repool::apply
