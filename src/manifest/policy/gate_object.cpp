#include <fmt/format.h>

#include "manifest/policy/gate_calls.hpp"
#include "manifest/validation/addresses.hpp"
#include "model/placeholders.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

// Kinds differ in the names that they allow, so only what none allows is refused.
std::string read_object_name(const Field& field, DiagnosticCollector& collector) {
  const auto name = fill_placeholders(field.text, sample_placeholders());
  const bool fits = field.key == "namespace"
                        ? name.empty() || (is_dns_subdomain(name) && name.find('.') == std::string::npos)
                        : name != "." && name != ".." && name.find_first_of("/%{}") == std::string::npos;
  if (fits) return read_call_text(field, collector);
  const auto typos = placeholder_typos(field.text);
  collector.error(
      field.position,
      fmt::format("{} is {}, which is not a valid {}", field.path, in_quotes(field.text), field.key),
      typos.empty() ? "Write it as kubectl shows it. It may have placeholders, such as {pod}."
                    : fmt::format("Did you mean {}?", typos.front().meant));
  return field.text;
}

bool is_given(const Field& field) { return field && !field.text.empty(); }

void check_object_action(const Field& object, const YamlNode& source, DiagnosticCollector& collector) {
  constexpr const char* hint = "An action applies `patch` to the one object of that `name`.";
  if (!is_given(object["name"]) && !object["name"].faulty())
    collector.error(object.key_position, object.path + " is an action, but has no name", hint);
  if (const auto& patch = object["patch"]; patch.absent()) {
    collector.error(object.key_position, object.path + " is an action, but has no patch", hint);
  } else if (patch && source["patch"].type == YamlNode::Type::Map && source["patch"].entries.empty()) {
    collector.error(patch.key_position, patch.path + " is empty", "Give the fields to set.");
  }
  for (const auto* key : {"field", "where", "labelSelector", "mayBeNone"}) {
    const auto& field = object[key];
    if (!field || (field.key == "labelSelector" && field.text.empty())) continue;
    collector.error(field.key_position,
                    field.path + " is only for a condition, which is `until` or `settled`",
                    fmt::format("Take it out. {}", hint));
  }
}

void check_object_condition(const Field& object, DiagnosticCollector& collector) {
  if (object["field"].absent()) {
    collector.error(object.key_position, object.path + " is a condition, but has no field",
                    "Add what to wait for, as in `field: {path: .status.phase, equals: Ready}`.");
  }
  if (const auto& patch = object["patch"]) {
    collector.error(patch.key_position, patch.path + " is only for an action, which is `start` or `finish`",
                    "Take it out. A condition changes nothing.");
  }
  if (is_given(object["name"]) && is_given(object["labelSelector"])) {
    collector.error(object["labelSelector"].key_position, object.path + " has both name and labelSelector",
                    "Keep `name` for one object, or `labelSelector` for several.");
  }
}

}  // namespace

ObjectCall read_object_call(const Field& object, const YamlNode& source, CallUse use,
                            DiagnosticCollector& collector) {
  const auto& kind = object["kind"];
  if (const auto lower = lower_case(kind.text); lower == "secret" || lower == "secrets") {
    collector.hide(source.position, source.last_line);
    collector.error(kind.position, kind.path + " cannot be Secret",
                    "A gate's answers go into the status, and its patches are in Git. Use a ConfigMap.");
  }
  if (use == CallUse::Action) {
    check_object_action(object, source, collector);
  } else {
    check_object_condition(object, collector);
  }
  return {.api_version = object["apiVersion"].text,
          .kind = kind.text,
          .ns = read_object_name(object["namespace"], collector),
          .name = read_object_name(object["name"], collector),
          .label_selector = read_call_text(object["labelSelector"], collector),
          .where = read_field_test(object["where"], collector),
          .may_be_none = object["mayBeNone"].flag,
          .field = read_field_test(object["field"], collector),
          .patch = object["patch"] ? read_call_json(object["patch"], source["patch"], collector) : ""};
}

}  // namespace repool::manifest
