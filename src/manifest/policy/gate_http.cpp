#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "manifest/policy/gate_calls.hpp"
#include "manifest/validation/addresses.hpp"
#include "manifest/validation/credentials.hpp"
#include "manifest/validation/names.hpp"
#include "manifest/yaml/limits.hpp"
#include "model/placeholders.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/strings.hpp"

namespace repool::manifest {
namespace {

// For a path or a URL. False if it has been reported.
bool check_address_text(const Field& field, const YamlNode& source, const std::string& url,
                        DiagnosticCollector& collector) {
  if (has_login(url)) {
    refuse_call_credential(field.path, field.key_position, source, collector);
  } else if (url.find_first_of(" #\\") != std::string::npos) {
    collector.error(field.position, field.path + " has a space, a # or a backslash",
                    "Write them as %20, %23 and %5C.");
  } else {
    return true;
  }
  return false;
}

std::string read_call_path(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  if (!field) return "/";
  if (!check_address_text(field, source, "http://pod/" + field.text, collector)) return "";
  if (!field.text.starts_with('/')) {
    collector.error(field.position, field.path + " does not start with /",
                    "Write it as in /status. For a whole address, use `url` in place of `port` and `path`.");
  }
  return read_call_text(field, collector);
}

std::string read_call_url(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  const auto& url = field.text;
  if (!field || !check_address_text(field, source, url, collector)) return "";
  const UrlParts parts(url);
  if (!parts.is_web()) {
    collector.error(field.position, field.path + " does not start with http:// or https://",
                    "Write it in full. To reach the pod through the API server, use `port` and `path`.");
    return "";
  }
  const std::string host(parts.authority.substr(0, parts.authority.find('?')));
  if (host.find("{old") != std::string::npos ||
      !parse_host_and_port(fill_placeholders(host, sample_placeholders()))) {
    collector.error(field.position, field.path + " has no valid host and port",
                    "Write HOST or HOST:PORT. A host may have {ip}, {pod}, {namespace} and {node} in it.");
    return "";
  }
  return read_call_text(field, collector);
}

void check_destination(const Field& http, DiagnosticCollector& collector) {
  if (http["url"].absent() && http["port"].absent()) {
    collector.error(
        http.key_position, http.path + " has neither port nor url",
        "Give the pod's `port`, to reach it through the API server, or a `url` that repool can reach.");
  }
  for (const auto* key : {"port", "path"}) {
    if (!http["url"] || !http[key]) continue;
    collector.error(http[key].key_position, fmt::format("{} has both url and {}", http.path, key),
                    "Keep `port` and `path`, or put them into `url`.");
  }
}

bool holds_login(const std::string& name, std::string_view value) {
  const auto start = lower_case(trim(value));
  return name == "cookie" || name.ends_with("authorization") || name.ends_with("-auth") ||
         name.ends_with("-secret") || start.starts_with("bearer ") || is_credential(name, value);
}

bool is_reserved_header(const std::string& name) {
  constexpr std::array framing{"connection", "content-length", "transfer-encoding", "upgrade"};
  return std::ranges::find(framing, name) != framing.end();
}

// As they were written, so that a credential is hidden even if its field has another fault.
void check_header_names(const Field& headers, const YamlNode& source, DiagnosticCollector& collector) {
  Claims names;
  for (const auto& entry : source.entries) {
    const auto& written = entry.key->text;
    const auto& where = entry.key->position;
    const auto name = lower_case(written);
    if (entry.repeats != nullptr || entry.key->type != YamlNode::Type::Scalar) continue;
    if (name.empty() || name.size() > limits::header_name || !is_made_of(name, "!#$%&'*+-.^_`|~")) {
      collector.hide(where, entry.value->last_line);
      collector.error(where, fmt::format("a key in {} is not a header's name", headers.path),
                      fmt::format("Use up to {} letters, digits and '-', on one line.", limits::header_name));
    } else if (holds_login(name, entry.value->text)) {
      refuse_call_credential(headers.path + "." + shortened(written), where, *entry.value, collector);
    } else if (is_reserved_header(name)) {
      collector.error(where, fmt::format("{} cannot set {}", headers.path, shortened(written)),
                      "Take it out: repool decides how the request is sent.");
    } else {
      names.claim(name, where, "the header " + in_quotes(written), "Give it once; case does not count.",
                  collector);
    }
  }
}

StringMap read_headers(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  if (source.entries.size() > limits::headers) {
    collector.error(field.key_position,
                    fmt::format("{} has {} headers, and the limit is {}", field.path, source.entries.size(),
                                limits::headers),
                    "Take some out.");
  }
  check_header_names(field, source, collector);
  StringMap headers;
  for (const auto& header : field.children) headers[header.key] = read_call_text(header, collector);
  return headers;
}

void read_body(const Field& body, const YamlNode& source, HttpCall& call, DiagnosticCollector& collector) {
  if (!body) return;
  if (source.type == YamlNode::Type::Map || source.type == YamlNode::Type::List) {
    call.body = read_call_json(body, source, collector);
    const auto gives_type = [](const auto& header) { return lower_case(header.first) == "content-type"; };
    if (std::ranges::none_of(call.headers, gives_type)) call.headers["Content-Type"] = "application/json";
  } else if (spells_out_credential(body.text)) {
    refuse_call_credential(body.path, body.key_position, source, collector);
  } else {
    call.body = read_call_text(body, collector);
    check_call_size(body, call.body.size(), collector);
  }
}

std::vector<int> read_statuses(const Field& list) {
  std::set<int> statuses;
  for (const auto& status : list.children) statuses.insert(status.number);
  return {statuses.begin(), statuses.end()};
}

}  // namespace

HttpCall read_http_call(const Field& http, const YamlNode& source, CallUse use,
                        DiagnosticCollector& collector) {
  check_destination(http, collector);
  const auto& method = http["method"];
  HttpCall call{.port = http["port"].number,
                .path = read_call_path(http["path"], source["path"], collector),
                .url = read_call_url(http["url"], source["url"], collector),
                .method = method                   ? method.text
                          : use == CallUse::Action ? "POST"
                                                   : "GET",
                .headers = read_headers(http["headers"], source["headers"], collector),
                .secret = http["secret"].text,
                .statuses = read_statuses(http["statuses"]),
                .field = read_field_test(http["field"], collector),
                .or_body_contains = http["orBodyContains"].text};
  read_body(http["body"], source["body"], call, collector);
  if (!call.body.empty() && call.method == "GET" && !method.faulty()) {
    collector.error(http["body"].key_position, http.path + " has a body, but its method is GET",
                    "Add `method: POST`, or take the body out.");
  }
  return call;
}

}  // namespace repool::manifest
