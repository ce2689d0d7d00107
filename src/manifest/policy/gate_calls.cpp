#include "manifest/policy/gate_calls.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "manifest/validation/credentials.hpp"
#include "manifest/validation/free_form.hpp"
#include "manifest/yaml/limits.hpp"
#include "model/error.hpp"
#include "model/field_path.hpp"
#include "model/placeholders.hpp"
#include "model/spelling.hpp"

namespace repool::manifest {
namespace {

void warn_of_typos(std::string_view text, const std::string& path, const Position& where,
                   DiagnosticCollector& collector) {
  for (const auto& typo : placeholder_typos(text)) {
    collector.warn(
        where, fmt::format("{} in {} is no placeholder, and stays as it is", shortened(typo.written), path),
        fmt::format("Did you mean {}?", typo.meant));
  }
}

// To YAML, an unquoted {pod} is a map whose one key has no value. In a patch, that would delete a field.
bool is_unquoted_placeholder(const YamlNode& node) {
  if (node.entries.size() != 1) return false;
  const auto written = "{" + node.entries.front().key->text + "}";
  return node.position.source->text.compare(node.position.offset, written.size(), written) == 0 &&
         fill_placeholders(written, sample_placeholders()) != written;
}

// False if it holds a credential. `key` is that of the node, or of the list that it is in.
bool check_call_json(const YamlNode& key, const YamlNode& node, const std::string& path,
                     DiagnosticCollector& collector) {
  if (node.type == YamlNode::Type::Scalar) {
    const bool names_pod = fill_placeholders(node.text, sample_placeholders()) != node.text;
    if ((!names_pod && is_credential(key.text, node.text)) || spells_out_credential(node.text)) {
      refuse_call_credential(path, key.position, node, collector);
      return false;
    }
    warn_of_typos(node.text, path, node.position, collector);
  } else if (is_unquoted_placeholder(node)) {
    collector.error(node.position, path + " is a placeholder without quotes, which YAML reads as a map",
                    fmt::format("Write \"{{{}}}\".", node.entries.front().key->text));
  }
  bool clean = true;
  for (const auto* item : node.items) clean &= check_call_json(key, *item, path, collector);
  for (const auto& entry : node.entries) {
    warn_of_typos(entry.key->text, path, entry.key->position, collector);
    clean &= check_call_json(*entry.key, *entry.value, path + "." + shortened(entry.key->text), collector);
  }
  return clean;
}

std::vector<std::string> read_test_values(const Field& list, DiagnosticCollector& collector) {
  std::vector<std::string> values;
  values.reserve(list.children.size());
  for (const auto& value : list.children) values.push_back(read_call_text(value, collector));
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

void check_field_path(const Field& path, DiagnosticCollector& collector) {
  if (!path) return;
  try {
    parse_field_path(path.text);
  } catch (const Error& error) {
    collector.error(path.position, fmt::format("{} is not a field path: {}", path.path, error.what()),
                    R"(Write steps such as .status.phase, ["key.with.dots"], [0], [*] and [type=Ready].)");
  }
}

}  // namespace

std::string read_call_text(const Field& field, DiagnosticCollector& collector) {
  warn_of_typos(field.text, field.path, field.position, collector);
  return field.text;
}

std::string read_call_json(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  if (!check_call_json(source, source, field.path, collector)) return "";
  auto json = compact_json(read_free_form(source, field.path, collector));
  check_call_size(field, json.size(), collector);
  return json;
}

std::optional<FieldTest> read_field_test(const Field& field, DiagnosticCollector& collector) {
  if (!field) return std::nullopt;
  check_field_path(field["path"], collector);
  FieldTest test{read_call_text(field["path"], collector), read_test_values(field["in"], collector),
                 read_test_values(field["notIn"], collector)};
  if (const auto& equals = field["equals"]; equals && !field["in"].absent()) {
    collector.error(equals.key_position, field.path + " has both `equals` and `in`",
                    "Keep one. `equals: a` is short for `in: [a]`.");
  } else if (equals) {
    test.one_of = {read_call_text(equals, collector)};
  } else if (equals.absent() && field["in"].absent() && field["notIn"].absent()) {
    collector.warn(field.key_position, field.path + " holds for any value, even false",
                   R"(Add `equals`, `in` or `notIn`. If it only has to be there, write `notIn: [""]`.)");
  }
  for (const auto& value : field["notIn"].children) {
    if (!value || !std::ranges::binary_search(test.one_of, value.text)) continue;
    collector.error(value.position,
                    fmt::format("{} both wants {} and rules it out", field.path, in_quotes(value.text)),
                    "Take it out of one of them.");
  }
  return test;
}

void check_call_size(const Field& field, std::size_t bytes, DiagnosticCollector& collector) {
  if (bytes <= limits::call_text) return;
  collector.error(
      field.key_position,
      fmt::format("{} has {} bytes, and the limit is {} KiB", field.path, bytes, limits::call_text >> 10U),
      "Shorten it. A long script can be a file in the pod, which a command runs.");
}

void refuse_call_credential(const std::string& path, const Position& key, const YamlNode& value,
                            DiagnosticCollector& collector) {
  collector.hide(key, key.line);
  collector.hide(value.position, std::max(value.position.line, value.last_line));
  collector.error(
      key, path + " holds a credential, which does not belong in Git",
      "Take it out, and revoke it if it was pushed. An http call logs in with `secret`, the name of a "
      "Secret in the pod's namespace. A command can read its container's variables, as in "
      "[sh, -c, 'tool --password \"$PASSWORD\"'].");
}

}  // namespace repool::manifest
