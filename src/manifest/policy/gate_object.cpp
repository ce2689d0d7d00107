#include <fmt/format.h>

#include "manifest/policy/gate_calls.hpp"
#include "manifest/validation/addresses.hpp"
#include "model/placeholders.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

// Kinds differ in the names that they allow, so only what none allows is refused.
std::string read_object_name(const Field& field, Findings& findings) {
  const auto name = fill_placeholders(field.text, sample_placeholders());
  const bool fits = field.key == "namespace"
                        ? name.empty() || (is_dns_subdomain(name) && name.find('.') == std::string::npos)
                        : name != "." && name != ".." && name.find_first_of("/%{}") == std::string::npos;
  if (fits) return read_call_text(field, findings);
  const auto typos = placeholder_typos(field.text);
  findings.error(
      field.position,
      fmt::format("{} is {}, which is not a valid {}", field.path, in_quotes(field.text), field.key),
      typos.empty() ? "Write it as kubectl shows it. It may have placeholders, such as {pod}."
                    : fmt::format("Did you mean {}?", typos.front().meant));
  return field.text;
}

bool is_given(const Field& field) { return field && !field.text.empty(); }

void check_object_action(const Field& object, const YamlNode& source, Findings& findings) {
  constexpr const char* hint = "An action applies `patch` to the one object of that `name`.";
  if (!is_given(object["name"]) && !object["name"].faulty())
    findings.error(object.key_position, object.path + " is an action, but has no name", hint);
  if (const auto& patch = object["patch"]; patch.absent()) {
    findings.error(object.key_position, object.path + " is an action, but has no patch", hint);
  } else if (patch && source["patch"].type == YamlNode::Type::Map && source["patch"].entries.empty()) {
    findings.error(patch.key_position, patch.path + " is empty", "Give the fields to set.");
  }
  for (const auto* key : {"field", "where", "labelSelector", "mayBeNone"}) {
    const auto& field = object[key];
    if (!field || (field.key == "labelSelector" && field.text.empty())) continue;
    findings.error(field.key_position, field.path + " is only for a condition, which is `until` or `settled`",
                   fmt::format("Take it out. {}", hint));
  }
}

void check_object_condition(const Field& object, Findings& findings) {
  if (object["field"].absent()) {
    findings.error(object.key_position, object.path + " is a condition, but has no field",
                   "Add what to wait for, as in `field: {path: .status.phase, equals: Ready}`.");
  }
  if (const auto& patch = object["patch"]) {
    findings.error(patch.key_position, patch.path + " is only for an action, which is `start` or `finish`",
                   "Take it out. A condition changes nothing.");
  }
  if (is_given(object["name"]) && is_given(object["labelSelector"])) {
    findings.error(object["labelSelector"].key_position, object.path + " has both name and labelSelector",
                   "Keep `name` for one object, or `labelSelector` for several.");
  }
}

}  // namespace

ObjectCall read_object_call(const Field& object, const YamlNode& source, CallUse use, Findings& findings) {
  const auto& kind = object["kind"];
  if (const auto lower = lower_case(kind.text); lower == "secret" || lower == "secrets") {
    findings.hide(source.position, source.last_line);
    findings.error(kind.position, kind.path + " cannot be Secret",
                   "A gate's answers go into the status, and its patches are in Git. Use a ConfigMap.");
  }
  if (use == CallUse::Action) {
    check_object_action(object, source, findings);
  } else {
    check_object_condition(object, findings);
  }
  return {.api_version = object["apiVersion"].text,
          .kind = kind.text,
          .ns = read_object_name(object["namespace"], findings),
          .name = read_object_name(object["name"], findings),
          .label_selector = read_call_text(object["labelSelector"], findings),
          .where = read_field_test(object["where"], findings),
          .may_be_none = object["mayBeNone"].flag,
          .field = read_field_test(object["field"], findings),
          .patch = object["patch"] ? read_call_json(object["patch"], source["patch"], findings) : ""};
}

}  // namespace repool::manifest
