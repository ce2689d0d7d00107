#include "diff/state/node_markers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "diff/state/metadata.hpp"
#include "model/lock_note.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

Taint outgoing_taint() { return {keys::outgoing, "", "PreferNoSchedule"}; }
// The value tells ours from one that an operator set.
Taint out_of_service_taint() { return {keys::out_of_service, "repool", "NoExecute"}; }

// In the order of `Restart`.
constexpr std::array<std::string_view, 3> attempt_names{"CannotReboot", "RestartedKubelet", "Rebooted"};

Node back_in_load_balancers(Node node) {
  if (node.metadata.annotations.erase(keys::excluded_since) > 0)
    node.metadata.labels.erase(keys::exclude_from_load_balancers);
  return node;
}

Node cordoned(Node node, Time now) {
  if (!node.unschedulable) node.metadata.annotations[keys::cordoned] = "true";
  node.unschedulable = true;
  node.metadata.annotations[keys::drain_started] = format_time(std::chrono::ceil<std::chrono::seconds>(now));
  return node;
}

}  // namespace

Node marked_outgoing(Node node) {
  set_taint(node.metadata, outgoing_taint());
  return node;
}

Node marked_draining(Node node, Time now) { return marked_outgoing(cordoned(std::move(node), now)); }

Node marked_paused(Node node) {
  // Someone has lifted our cordon, so the next one may be theirs.
  if (!node.unschedulable) node.metadata.annotations.erase(keys::cordoned);
  node.metadata.annotations.erase(keys::drain_started);
  return back_in_load_balancers(std::move(node));
}

Node marked_excluded_from_load_balancers(Node node, Time now) {
  node.metadata.labels[keys::exclude_from_load_balancers] = "true";
  node.metadata.annotations[keys::excluded_since] = format_time(std::chrono::ceil<std::chrono::seconds>(now));
  return node;
}

std::optional<Time> excluded_since(const Node& node) {
  const auto mark = node.metadata.annotations.find(keys::excluded_since);
  return mark == node.metadata.annotations.end() ? std::nullopt : parse_time(mark->second);
}

Node marked_waiting_for_jobs(Node node) {
  node.metadata.annotations[keys::waits_for_jobs] = "true";
  return node;
}

Node marked_delete_first(Node node) {
  node.metadata.annotations[keys::delete_first] = "true";
  return node;
}

Node marked_out_of_service(Node node) {
  if (std::ranges::count(node.metadata.taints, keys::out_of_service, &Taint::key) == 0) {
    node.metadata.taints.push_back(out_of_service_taint());
  }
  return node;
}

Node marked_in_maintenance(Node node, Time now) {
  node.metadata.annotations.emplace(keys::maintenance, format_time(now));
  return cordoned(std::move(node), now);
}

Node marked_serviced(Node node, const LastService& last) {
  node.metadata.annotations[keys::serviced] = to_string(last.version) + " " + format_time(last.at);
  return node;
}

Node marked_reopened(Node node) {
  if (node.metadata.annotations.erase(keys::cordoned) > 0) node.unschedulable = false;
  return back_in_load_balancers(std::move(node));
}

Node without_marks(Node node) {
  if (!is_marked_outgoing(node) && !removal_has_begun(node) && !is_in_maintenance(node)) return node;
  node = marked_reopened(std::move(node));
  auto& annotations = node.metadata.annotations;
  annotations.erase(keys::maintenance);
  annotations.erase(keys::serviced);
  annotations.erase(keys::drain_started);
  annotations.erase(keys::drain_baseline);
  annotations.erase(keys::waits_for_jobs);
  annotations.erase(keys::delete_first);
  annotations.erase(keys::passed_gates);
  annotations.erase(keys::ephemeral_claims);
  std::erase(node.metadata.taints, outgoing_taint());
  std::erase(node.metadata.taints, out_of_service_taint());
  return node;
}

bool is_marked_outgoing(const Node& node) {
  return std::ranges::count(node.metadata.taints, outgoing_taint()) > 0;
}

bool removal_has_begun(const Node& node) {
  return node.metadata.annotations.contains(keys::cordoned) || drain_started(node);
}

std::optional<Time> drain_started(const Node& node) {
  const auto mark = node.metadata.annotations.find(keys::drain_started);
  return mark == node.metadata.annotations.end() ? std::nullopt : parse_time(mark->second);
}

bool waits_for_jobs(const Node& node) {
  return node.unschedulable && node.metadata.annotations.contains(keys::waits_for_jobs);
}

StringMap drain_marks(const Node& node) {
  StringMap marks;
  const auto& annotations = node.metadata.annotations;
  if (!node.unschedulable || !drain_started(node) || !annotations.contains(keys::delete_first)) return marks;
  for (const char* key :
       {keys::drain_started, keys::drain_baseline, keys::passed_gates, keys::ephemeral_claims}) {
    if (const auto mark = annotations.find(key); mark != annotations.end()) marks.insert(*mark);
  }
  return marks;
}

Node deleted_node(const Step& step) {
  return {.name = step.node.name,
          .metadata = {.labels = registration_of(step).metadata.labels,
                       .annotations = step.get<RemoveNode>().drain_marks},
          .unschedulable = true,
          .readiness = Readiness::Ready};
}

bool is_in_maintenance(const Node& node) { return node.metadata.annotations.contains(keys::maintenance); }

std::optional<LastService> last_service(const Node& node) {
  const auto mark = node.metadata.annotations.find(keys::serviced);
  if (mark == node.metadata.annotations.end()) return std::nullopt;
  const auto parts = split(mark->second, ' ');
  const auto version = parts.size() == 2 ? parse_version(parts[0]) : std::nullopt;
  const auto time = version ? parse_time(parts[1]) : std::nullopt;
  return time ? std::optional(LastService{*version, *time}) : std::nullopt;
}

Node marked_repair_attempt(Node node, const RepairAttempt& attempt) {
  node.metadata.annotations[keys::repair] =
      fmt::format("{} {}", attempt_names.at(static_cast<std::size_t>(attempt.restart)),
                  format_time(std::chrono::ceil<std::chrono::seconds>(attempt.at)));
  return node;
}

std::optional<RepairAttempt> last_repair_attempt(const Node& node) {
  const auto mark = node.metadata.annotations.find(keys::repair);
  if (mark == node.metadata.annotations.end()) return std::nullopt;
  const auto parts = split(mark->second, ' ');
  const auto time = parts.size() == 2 ? parse_time(parts[1]) : std::nullopt;
  if (!time) return std::nullopt;
  const auto* name = std::ranges::find(attempt_names, parts[0]);
  if (name == attempt_names.end()) return std::nullopt;
  return RepairAttempt{static_cast<Restart>(name - attempt_names.begin()), *time};
}

Wait lock_wait(const Node& node) {
  return {node.name, wait_reasons::locked,
          fmt::format("node {} has upgrade-lock label, skipping drain{}", node.name, lock_remark(node)),
          fmt::format("kubectl label node {} {}-", shell_word(node.name), keys::lock)};
}

}  // namespace repool::diff
