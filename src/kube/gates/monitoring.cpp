// A query to Prometheus, and the alerts that fire in Alertmanager. Neither passes for lack of data.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "kube/gates/call.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

http::Response get_below(HttpCall server, const std::string& path, const CallContext& context) {
  auto& base = server.url.empty() ? server.path : server.url;
  while (base.ends_with('/')) base.pop_back();
  base += path;
  auto response = send_http(server, context);
  require_admitted(response);
  return response;
}

// Without its value, which would be new in every status.
std::string series_name(const nlohmann::json& sample) {
  auto labels = text_map_at(sample, {"metric"});
  const auto name = labels["__name__"];
  labels.erase("__name__");
  std::vector<std::string> pairs;
  pairs.reserve(labels.size());
  for (const auto& [key, value] : labels) pairs.push_back(fmt::format("{}=\"{}\"", key, value));
  if (pairs.empty()) return name.empty() ? "the result" : name;
  return name + "{" + join(pairs, ",") + "}";
}

// NaN too for what is no number, such as a histogram.
double sample_value(const nlohmann::json& sample) {
  const auto& pair = array_at(sample, {"value"});
  if (pair.size() != 2 || !pair[1].is_string()) return std::nan("");
  std::string_view text = pair[1].get_ref<const std::string&>();
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? value : std::nan("");
}

nlohmann::json samples_of(const http::Response& response) {
  const auto document = parse_or_null(response.body);
  if (const auto error = text_at(document, {"error"}); !error.empty())
    throw Error(fmt::format("HTTP {}: {}", response.status, error));
  if (!http::succeeded(response) || text_at(document, {"status"}) != "success")
    throw Error(fmt::format("HTTP {}, with no answer of Prometheus's query API", response.status));
  // Thanos and remote reads warn of a store that did not answer. PromQL's own warnings are about the query.
  for (const auto& warning : texts_at(document, {"warnings"})) {
    if (!warning.starts_with("PromQL")) throw Error("the answer may be incomplete: " + warning);
  }
  const auto type = text_at(document, {"data", "resultType"});
  const auto& result = array_at(document, {"data", "result"});
  if (type == "scalar") return nlohmann::json::array({nlohmann::json::object({{"value", result}})});
  if (type != "vector")
    throw Error(fmt::format("the query gives a {}, not an instant vector or a scalar", type));
  if (result.empty()) throw Error("the query finds no series; check its names, or add `or vector(0)`");
  return result;
}

// Until Prometheus has sent them again, an Alertmanager that has just started knows of no alerts.
void require_uptime(const AlertmanagerCheck& check, const CallContext& context) {
  const auto response = get_below(check.server, "/api/v2/status", context);
  const auto started = parse_time(text_at(parse_or_null(response.body), {"uptime"}));
  if (!http::succeeded(response) || !started)
    throw Error(fmt::format("HTTP {}, with no answer of Alertmanager's API v2", response.status));
  if (http::date_of(response).value_or(context.client.server_time()) < *started + check.min_uptime)
    throw Error(fmt::format("Alertmanager started less than {} ago, and may lack alerts",
                            format_duration(check.min_uptime)));
}

}  // namespace

GateAnswer ask(const PrometheusCheck& check, const CallContext& context) {
  std::set<std::string> failures;
  std::set<std::string> unknown;
  for (const auto& sample :
       samples_of(get_below(check.server, with_query("/api/v1/query", "query", check.query), context))) {
    const double value = sample_value(sample);
    if (std::isnan(value)) {
      unknown.insert(series_name(sample));
    } else if (check.at_most && value > *check.at_most) {
      failures.insert(fmt::format("{} is above {}", series_name(sample), *check.at_most));
    } else if (check.at_least && value < *check.at_least) {
      failures.insert(fmt::format("{} is below {}", series_name(sample), *check.at_least));
    }
  }
  if (!failures.empty()) return yes_or_no(false, list_some({failures.begin(), failures.end()}, 1));
  if (!unknown.empty()) throw Error(*unknown.begin() + " is not a number");
  return yes_or_no(true, "within its bounds");
}

GateAnswer ask(const AlertmanagerCheck& check, const CallContext& context) {
  std::string path = "/api/v2/alerts?active=true&unprocessed=true&silenced=false&inhibited=false";
  for (const auto& matcher : check.matchers) path = with_query(path, "filter", matcher);
  const auto response = get_below(check.server, path, context);
  const auto alerts = parse_or_null(response.body);
  if (response.status == 400 && alerts.is_string()) throw Error("HTTP 400: " + alerts.get<std::string>());
  if (!http::succeeded(response) || !alerts.is_array())
    throw Error(fmt::format("HTTP {}, with no answer of Alertmanager's API v2", response.status));
  std::set<std::string> firing;
  for (const auto& alert : alerts) {
    const auto name = text_at(alert, {"labels", "alertname"});
    if (std::ranges::count(check.ignored, name) == 0)
      firing.insert(name.empty() ? "an alert with no name" : name);
  }
  if (!firing.empty()) return yes_or_no(false, "firing: " + list_some({firing.begin(), firing.end()}));
  // Afterwards, so that a restart between the two calls shows.
  if (check.min_uptime > 0s) require_uptime(check, context);
  return yes_or_no(true, "no alert fires");
}

}  // namespace repool::kube
