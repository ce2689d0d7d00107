#include "manifest/policy/label_selector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "manifest/validation/addresses.hpp"
#include "manifest/validation/names.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

void check_label_key(const std::string& key, const Position& where, const Field& section,
                     DiagnosticCollector& collector) {
  if (is_qualified_name(key)) return;
  collector.error(where, fmt::format("key {} in {} is not valid in Kubernetes", in_quotes(key), section.path),
                  "Write NAME or example.com/NAME, as the label has it.");
}

LabelRequirement read_label_expression(const Field& field, DiagnosticCollector& collector) {
  using Operator = LabelRequirement::Operator;
  if (field["key"]) check_label_key(field["key"].text, field["key"].position, field, collector);
  const auto& written = field["operator"];
  const auto op = written.text == "In"       ? Operator::In
                  : written.text == "NotIn"  ? Operator::NotIn
                  : written.text == "Exists" ? Operator::Exists
                                             : Operator::DoesNotExist;
  std::set<std::string> values;
  for (const auto& value : field["values"].children) values.insert(value.text);
  const bool takes_values = op == Operator::In || op == Operator::NotIn;
  if (written && !field["values"].faulty() && takes_values == values.empty()) {
    collector.error(written.position,
                    fmt::format("{} has the operator {}, which {} values", field.path, written.text,
                                takes_values ? "needs" : "takes no"),
                    "In and NotIn compare a label's value. Exists and DoesNotExist ask only for its key.");
  }
  return {field["key"].text, op, {values.begin(), values.end()}};
}

}  // namespace

Selector read_label_selector(const Field& field, DiagnosticCollector& collector) {
  const auto& labels = field["matchLabels"];
  Selector selector;
  for (const auto& label : labels.children) {
    check_label_key(label.key, label.key_position, labels, collector);
    selector.push_back({label.key, LabelRequirement::Operator::In, {label.text}});
  }
  for (const auto& expression : field["matchExpressions"].children)
    selector.push_back(read_label_expression(expression, collector));
  std::ranges::sort(selector);
  return selector;
}

}  // namespace repool::manifest
