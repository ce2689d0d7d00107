#include "apply/status/notifications.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace repool::apply {
namespace {

using Event = Notification::Event;

struct NotifiedWait {
  std::string_view reason;
  Duration after;  // Until then it may well end by itself.
  Event event = Event::NeedsPerson;
};

constexpr std::array notified_waits{NotifiedWait{wait_reasons::halted, 0s, Event::Halted},
                                    NotifiedWait{wait_reasons::change_failed, 0s, Event::Halted},
                                    NotifiedWait{wait_reasons::workload_down, 1min, Event::Halted},
                                    NotifiedWait{wait_reasons::replacement_not_ready, 1min, Event::Halted},
                                    NotifiedWait{wait_reasons::replacement_refused, 1min, Event::Halted},
                                    NotifiedWait{wait_reasons::approval, 0s},
                                    NotifiedWait{wait_reasons::locked, 0s},
                                    NotifiedWait{wait_reasons::drain_timed_out, 0s},
                                    NotifiedWait{wait_reasons::local_volume, 1min},
                                    NotifiedWait{wait_reasons::risk, 1min},
                                    NotifiedWait{wait_reasons::node_cordoned, 1min},
                                    NotifiedWait{wait_reasons::too_many_dead, 1min},
                                    NotifiedWait{wait_reasons::check, 10min},
                                    NotifiedWait{wait_reasons::node_not_ready, 10min},
                                    NotifiedWait{wait_reasons::node_unfit, 10min},
                                    NotifiedWait{wait_reasons::host_unreachable, 10min},
                                    NotifiedWait{wait_reasons::control_plane, 10min},
                                    NotifiedWait{wait_reasons::unexplained_member, 10min}};

constexpr const char* started_key = "Started";

bool has_node_to_roll(const ClusterRecord* record) {
  return record != nullptr && std::ranges::any_of(record->nodes, [](const NodeRecord& node) {
           return node.outgoing || node.service_due;
         });
}

// One that only waits for its window has not.
bool has_begun_rollout(const ClusterRecord* stored, const ClusterRecord& record) {
  return (has_node_to_roll(stored) || has_node_to_roll(&record)) &&
         (record.phase == Phase::Progressing ||
          (stored != nullptr && stored->last_change != record.last_change));
}

// A rollout may have several canaries, after a retry or a fix.
std::string notified_key(const Wait& wait, const ClusterRecord& record) {
  const bool is_canarys = wait.reason == wait_reasons::halted || wait.reason == wait_reasons::approval;
  if (!is_canarys || !record.rollout || !record.rollout->canary) return wait.reason;
  return wait.reason + " " + format_time(record.rollout->canary->since.value_or(Time{}));
}

}  // namespace

std::vector<Notification> due_notifications(const ClusterRecord* stored, ClusterRecord& record, Time now) {
  record.notified = stored == nullptr ? std::set<std::string>() : stored->notified;
  std::vector<Notification> due;
  if (record.phase == Phase::Refused || record.phase == Phase::Failed) return due;
  const auto add = [&](Event event, const Wait& about) {
    due.push_back({event, record.name, record.observed_commit, !record.sandbox.empty(), about.reason,
                   about.message, about.command});
  };
  if (has_begun_rollout(stored, record) && record.notified.insert(started_key).second)
    add(Event::Started, {.message = record.message});
  if (record.phase == Phase::Converged) {
    if (record.notified.contains(started_key)) add(Event::Finished, {.message = record.message});
    record.notified.clear();
  }
  const bool is_halted = std::ranges::count(record.waits, wait_reasons::halted, &Wait::reason) > 0;
  for (const auto& wait : record.waits) {
    const auto* kind = std::ranges::find(notified_waits, wait.reason, &NotifiedWait::reason);
    if (kind == notified_waits.end() || (kind->after > 0s && now < wait.since.value_or(now) + kind->after))
      continue;
    if (is_halted && is_workload_failure(wait)) continue;
    if (record.notified.insert(notified_key(wait, record)).second) add(kind->event, wait);
  }
  return due;
}

void send_notifications(const Ports& ports, const std::vector<NotificationWebhook>& webhooks,
                        const std::vector<Notification>& notifications) {
  if (ports.notifier == nullptr) return;
  for (const auto& notification : notifications) {
    for (const auto& webhook : webhooks) {
      try {
        ports.notifier->send(webhook, notification);
      } catch (const Error& error) {
        ports.reporter.warn(notification.cluster, fmt::format("the webhook of Secret {} was not notified: {}",
                                                              webhook.secret.name, error.what()));
      }
    }
  }
}

}  // namespace repool::apply
