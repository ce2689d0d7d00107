#include "report/changed_addons.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/text.hpp"

namespace repool::report {
namespace {

// A chart's files, or objects by kind and name.
StringMap parts_of(const AddonContent& content) {
  if (content.helm) return content.helm->files;
  StringMap parts;
  for (const auto& text : content.objects) {
    const auto object = nlohmann::json::parse(text);
    const auto shown = [&](const char* pointer) {
      const auto value = object.value(nlohmann::json::json_pointer(pointer), nlohmann::json());
      return value.is_string() ? value.get<std::string>() : value.dump();
    };
    parts[shown("/kind") + " " + shown("/metadata/name")] += text;
  }
  return parts;
}

std::vector<std::string> differences(const Addon& before, const Addon& after) {
  const auto& old_chart = before.content->helm;
  const auto& chart = after.content->helm;
  std::vector<std::string> found;
  if (before.ns != after.ns) found.push_back(fmt::format("namespace {} -> {}", before.ns, after.ns));
  if ((chart || old_chart) && before.summary != after.summary)
    found.push_back(before.summary + " -> " + after.summary);
  if (chart && old_chart && chart->repository != old_chart->repository)
    found.push_back("from " + chart->repository);
  if (chart && old_chart && chart->values != old_chart->values) found.emplace_back("other values");
  auto old_parts = parts_of(*before.content);
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [name, text] : parts_of(*after.content)) {
    const auto old = old_parts.extract(name);
    if (!old || old.mapped() != text) names[old ? "changes" : "adds"].push_back(name);
  }
  for (const auto& [name, text] : old_parts)
    names[old_chart ? "drops" : "leaves in the cluster"].push_back(name);
  for (const auto& [verb, some] : names) found.push_back(verb + " " + list_some(some, 5));
  return found;
}

}  // namespace

std::vector<std::string> changed_addons(const std::vector<Addon>& before, const std::vector<Addon>& after) {
  std::vector<std::string> changes;
  for (const auto& addon : after) {
    const auto old = std::ranges::find(before, addon.name, &Addon::name);
    if (old == before.end() || old->digest == addon.digest) continue;
    if (const auto found = differences(*old, addon); !found.empty())
      changes.push_back(fmt::format("add-on {}: {}", addon.name, join(found, "; ")));
  }
  return changes;
}

}  // namespace repool::report
