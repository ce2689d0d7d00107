#include "manifest/policy/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "manifest/policy/gate_calls.hpp"
#include "manifest/policy/values.hpp"
#include "manifest/validation/names.hpp"
#include "model/placeholders.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

std::optional<double> read_bound(const Field& field, DiagnosticCollector& collector) {
  if (!field) return std::nullopt;
  double value = 0;
  const auto* last = field.text.data() + field.text.size();
  const auto [end, error] = std::from_chars(field.text.data(), last, value);
  if (error == std::errc() && end == last && std::isfinite(value)) return value;
  collector.error(field.position,
                  fmt::format("{} must be a number, not {}", field.path, in_quotes(field.text)),
                  "Write it with no unit, as in 0.01 or 250.");
  return std::nullopt;
}

HttpCall read_server(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  for (const auto* key : {"url", "path"}) {
    const auto& text = field[key].text;
    const bool has_api_path = text.ends_with("/api/v1/query") || text.ends_with("/api/v2/alerts");
    if (text.find('?') == std::string::npos && !has_api_path) continue;
    collector.error(field[key].position,
                    field[key].path + (has_api_path ? " has the API's own path" : " has a query"),
                    "Give only what comes before /api.");
  }
  return read_http_call(field, source, CallUse::Condition, collector);
}

PrometheusCheck read_prometheus(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  PrometheusCheck check{read_server(field, source, collector), std::string(trim(field["query"].text)),
                        read_bound(field["atLeast"], collector), read_bound(field["atMost"], collector)};
  if (field["query"] && check.query.empty())
    collector.error(field["query"].position, field["query"].path + " is empty", "Give a PromQL expression.");
  check_call_size(field["query"], check.query.size(), collector);
  if (field["atLeast"].absent() && field["atMost"].absent()) {
    collector.error(field.key_position, field.path + " has neither atLeast nor atMost",
                    "Say which values are fine, as in `atMost: 0.01`.");
  } else if (check.at_least && check.at_most && *check.at_least > *check.at_most) {
    collector.error(field["atLeast"].position,
                    field.path + " has an atLeast above its atMost, so it can never pass", "Swap them.");
  }
  return check;
}

AlertmanagerCheck read_alertmanager(const Field& field, const YamlNode& source,
                                    DiagnosticCollector& collector) {
  AlertmanagerCheck check{.server = read_server(field, source, collector)};
  for (const auto& matcher : field["matchers"].children) check.matchers.push_back(matcher.text);
  for (const auto& name : field["ignore"].children) check.ignored.push_back(name.text);
  for (auto* list : {&check.matchers, &check.ignored}) {
    std::ranges::sort(*list);
    list->erase(std::unique(list->begin(), list->end()), list->end());
  }
  check.min_uptime = read_duration(field["minUptime"], check.min_uptime, collector);
  return check;
}

void refuse_placeholders(const Field& field, DiagnosticCollector& collector) {
  if (field && field.key != "query" && fill_placeholders(field.text, sample_placeholders()) != field.text) {
    collector.error(field.position, field.path + " has a placeholder, but a check is about no pod",
                    "Write the name itself.");
  }
  for (const auto& child : field.children) refuse_placeholders(child, collector);
}

void check_service(const Field& check, const Field& call, DiagnosticCollector& collector) {
  if (call["port"] && check["service"].absent()) {
    collector.error(call["port"].key_position, check.path + " has a port, but no service",
                    "Add the `namespace` and the `service` whose port it is, or use `url`.");
  } else if (check["service"] && call["port"].absent()) {
    collector.error(check["service"].key_position, check.path + " has a service, but no port to call",
                    "Give the Service's `port` in place of a `url`, or take the service out.");
  }
  if (check["namespace"].absent() && (check["service"] || call["secret"])) {
    collector.error(check.key_position, check.path + " has no namespace",
                    "Add that of its Service or its Secret.");
  }
}

Check read_check(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  Check check{.name = field["name"].text, .ns = field["namespace"].text, .service = field["service"].text};
  check.timeout = read_duration(field["timeout"], check.timeout, collector);
  if (check.timeout == 0s || check.timeout > 1min) {
    collector.error(field["timeout"].position,
                    fmt::format("{} cannot be {}", field["timeout"].path, field["timeout"].text),
                    "Give a time above 0, and up to 1m.");
  }
  if (const auto& call = field["prometheus"])
    check.what = read_prometheus(call, source["prometheus"], collector);
  if (const auto& call = field["alertmanager"])
    check.what = read_alertmanager(call, source["alertmanager"], collector);
  if (const auto& call = field["http"])
    check.what = read_http_call(call, source["http"], CallUse::Condition, collector);
  if (const auto& call = field["object"])
    check.what = read_object_call(call, source["object"], CallUse::Condition, collector);
  std::vector<std::string> given;
  for (const auto* kind : {"prometheus", "alertmanager", "http", "object"}) {
    if (!field[kind].absent()) given.emplace_back(kind);
  }
  if (given.size() != 1) {
    collector.error(
        field.key_position,
        fmt::format("{} has {}", field.path, given.empty() ? "nothing to call" : join(given, " and ")),
        "Give it exactly one of prometheus, alertmanager, http and object.");
    return check;
  }
  check_service(field, field[given.front()], collector);
  refuse_placeholders(field[given.front()], collector);
  return check;
}

}  // namespace

std::vector<Check> read_checks(const Field& list, const YamlNode& source, DiagnosticCollector& collector) {
  std::vector<Check> checks;
  Claims names;
  for (std::size_t index = 0; index < list.children.size(); ++index) {
    const auto& field = list.children[index];
    if (const auto& name = field["name"]) {
      names.claim(name.text, name.position, "the check name " + in_quotes(name.text),
                  "Give each check a name of its own.", collector);
    }
    if (field) checks.push_back(read_check(field, written_item(source, index), collector));
  }
  std::ranges::sort(checks, {}, &Check::name);
  return checks;
}

std::optional<CanaryPolicy> read_canary(const Field& field, DiagnosticCollector& collector) {
  if (!field) return std::nullopt;
  CanaryPolicy canary;
  if (const auto& nodes = field["nodes"]) canary.nodes = nodes.number;
  canary.soak = read_duration(field["soak"], canary.soak, collector);
  canary.halt_after = read_duration(field["haltAfter"], canary.halt_after, collector);
  canary.needs_approval = field["approval"].flag;
  return canary;
}

std::vector<NotificationWebhook> read_notifications(const Field& list) {
  std::vector<NotificationWebhook> webhooks;
  for (const auto& field : list.children) {
    const NotificationWebhook webhook{{field["secretRef"]["name"].text, field["secretRef"]["namespace"].text},
                                      field["format"].text == "Slack" ? NotificationWebhook::Format::Slack
                                                                      : NotificationWebhook::Format::Json};
    if (std::ranges::count(webhooks, webhook) == 0) webhooks.push_back(webhook);
  }
  return webhooks;
}

}  // namespace repool::manifest
