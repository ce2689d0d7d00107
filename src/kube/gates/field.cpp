#include "kube/gates/field.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "kube/gates/answer_text.hpp"
#include "kube/objects/fields.hpp"
#include "support/activity.hpp"

namespace repool::kube {
namespace {

// Nothing for null, or for a list or a map with something in it.
std::optional<std::string> comparable_text(const nlohmann::json& value) {
  if (value.is_null() || (value.is_structured() && !value.empty())) return std::nullopt;
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) {
    // 0.0 must not slip past `notIn: [0]`.
    const auto number = value.get<double>();
    if (std::trunc(number) == number) return number == 0 ? "0" : fmt::format("{:.0f}", number);
  }
  return value.dump();
}

std::vector<const nlohmann::json*> step_into(const nlohmann::json& value, const PathStep& step) {
  using Kind = PathStep::Kind;
  std::vector<const nlohmann::json*> found;
  if (step.kind == Kind::Key) {
    found.push_back(&value_at(value, {step.key}));
  } else if (step.kind == Kind::Index) {
    if (value.is_array() && step.index < value.size()) found.push_back(&value[step.index]);
  } else if (value.is_structured()) {
    for (const auto& item : value) {
      if (step.kind == Kind::Every || comparable_text(value_at(item, {step.key})) == step.value) {
        found.push_back(&item);
      }
    }
  }
  return found;
}

// Empty if any branch leads nowhere: an item that has no status yet must not pass for a healthy one.
std::vector<const nlohmann::json*> follow_path(const nlohmann::json& document,
                                               const std::vector<PathStep>& steps) {
  std::vector<const nlohmann::json*> reached{&document};
  for (const auto& step : steps) {
    std::vector<const nlohmann::json*> next;
    for (const auto* value : reached) {
      const auto found = step_into(*value, step);
      if (found.empty()) return {};
      next.insert(next.end(), found.begin(), found.end());
    }
    reached = std::move(next);
  }
  if (std::ranges::any_of(reached, [](const auto* value) { return value->is_null(); })) return {};
  return reached;
}

}  // namespace

FieldTester::FieldTester(const FieldTest& test, const Placeholders& values) : test_(test) {
  as_activity("read the field path " + test.path, [&] { steps_ = parse_field_path(test.path); });
  const auto fill = [&](std::string& text) { text = fill_placeholders(text, values); };
  for (auto& step : steps_) {
    fill(step.key);
    fill(step.value);
  }
  fill(test_.path);
  std::ranges::for_each(test_.one_of, fill);
  std::ranges::for_each(test_.none_of, fill);
}

FieldVerdict FieldTester::test(const nlohmann::json& document) const {
  const auto found = follow_path(document, steps_);
  if (found.empty()) return {.text = test_.path + " is missing"};
  if (test_.one_of.empty() && test_.none_of.empty()) return {.holds = true, .text = test_.path + " is there"};
  std::vector<FieldVerdict> verdicts;
  verdicts.reserve(found.size());
  for (const auto* value : found) verdicts.push_back(test_value(*value));
  // The same one whatever the order of the items, and one that fails if there is any.
  return std::ranges::min(verdicts, {},
                          [](const FieldVerdict& one) { return std::tie(one.holds, one.text); });
}

FieldVerdict FieldTester::test_value(const nlohmann::json& value) const {
  constexpr std::size_t longest_value = 80;
  const auto text = comparable_text(value);
  if (!text && test_.one_of.empty() && test_.none_of == std::vector<std::string>{""}) {
    return {.holds = true, .text = test_.path + " is there"};
  }
  if (!text) {
    return {.text = fmt::format("{} is a {}, not one value", test_.path, value.is_array() ? "list" : "map")};
  }
  const bool wanted = test_.one_of.empty() || std::ranges::count(test_.one_of, *text) > 0;
  return {
      .holds = wanted && std::ranges::count(test_.none_of, *text) == 0,
      .text = fmt::format("{} is {}", test_.path, text->empty() ? "empty" : excerpt(*text, longest_value))};
}

}  // namespace repool::kube
