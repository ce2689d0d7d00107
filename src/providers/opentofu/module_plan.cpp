#include "providers/opentofu/module_plan.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::opentofu {
namespace {

using Json = nlohmann::json;

// Null if there is none.
const Json& member(const Json& object, const std::string& name) {
  static const Json nothing;
  const auto found = object.find(name);
  return found == object.end() ? nothing : *found;
}

template <typename Value>
std::optional<Value> known(const Json& object, const std::string& name) {
  try {
    return member(object, name).get<Value>();
  } catch (const Json::type_error&) {
    return std::nullopt;
  }
}

std::string id_of(const Json& attributes) { return known<std::string>(attributes, "id").value_or(""); }

bool holds_unknown(const Json& marks) {
  return marks.is_structured() ? std::any_of(marks.begin(), marks.end(), holds_unknown) : marks == true;
}

Report report_from(const Json& output, const Json& unknown = {}) {
  Report report;
  if (!output.is_object()) return report;
  for (const auto& item : output.items()) {
    auto entry = item.value();
    for (const auto* name : {"labels", "disk_paths"}) {
      if (entry.is_object() && holds_unknown(member(member(unknown, item.key()), name))) entry.erase(name);
    }
    report[item.key()] = {known<std::string>(entry, "id"), known<std::string>(entry, "address"),
                          known<StringMap>(entry, "labels"),
                          known<std::vector<std::string>>(entry, "disk_paths"),
                          known<bool>(entry, "running")};
  }
  return report;
}

std::vector<std::string> attributes_at_fault(const Json& change) {
  std::set<std::string> names;
  for (const auto& path : member(change, "replace_paths")) names.insert(path.at(0).get<std::string>());
  const auto& before = member(change, "before");
  const auto& after = member(change, "after");
  if (!names.empty() || !before.is_object() || !after.is_object()) return {names.begin(), names.end()};
  for (const auto& item : before.items()) {
    if (item.value() != member(after, item.key()) ||
        holds_unknown(member(member(change, "after_unknown"), item.key())))
      names.insert(item.key());
  }
  return {names.begin(), names.end()};
}

ResourceChange change_from(const Json& resource) {
  const auto& change = resource.at("change");
  ResourceChange result{resource.at("address").get<std::string>(),
                        resource.at("type").get<std::string>(),
                        change.at("actions").get<std::vector<std::string>>(),
                        id_of(member(change, "before")),
                        {},
                        attributes_at_fault(change),
                        resource.value("action_reason", "")};
  for (const auto* side : {"before", "after"}) {
    for (const auto& value : member(change, side)) {
      if (value.is_string()) result.values.insert(value.get<std::string>());
    }
  }
  return result;
}

void collect_existing(const Json& module, std::map<std::string, std::string>& ids) {
  for (const auto& resource : member(module, "resources")) {
    if (resource.at("mode") == "managed" && !resource.contains("deposed_key"))
      ids[resource.at("address").get<std::string>()] = id_of(member(resource, "values"));
  }
  for (const auto& child : member(module, "child_modules")) collect_existing(child, ids);
}

ModulePlan plan_from(const Json& json) {
  if (!json.at("format_version").get<std::string>().starts_with("1.") || json.value("errored", false))
    throw Error("tofu's plan is incomplete, or in a format that this repool does not know");
  ModulePlan plan;
  for (const auto& resource : member(json, "resource_changes")) {
    if (resource.at("mode") == "data" || resource.at("mode") == "ephemeral") continue;
    auto change = change_from(resource);
    if (resource.at("change").contains("importing")) plan.imports.push_back(change.address);
    if (is_firewall(change)) plan.firewalls.insert(change.address);
    if (change.actions != std::vector<std::string>{"no-op"}) plan.changes.push_back(std::move(change));
  }
  for (const auto& resource : member(json, "resource_drift")) {
    const auto drift = change_from(resource);
    plan.firewall_drifted |= is_firewall(drift);
    if (drift.actions == std::vector<std::string>{"delete"}) {
      plan.vanished[drift.address] = drift.id;
    } else {
      plan.drifted[drift.address] = drift.id;
    }
  }
  collect_existing(member(member(member(json, "prior_state"), "values"), "root_module"), plan.existing);
  plan.holds_credentials = member(json, "variables").contains("credentials");
  plan.takes_firewall =
      member(member(member(json, "configuration"), "root_module"), "variables").contains("firewall");
  const auto& output = member(member(json, "output_changes"), "machines");
  plan.before = report_from(member(output, "before"));
  plan.after = report_from(member(output, "after"), member(output, "after_unknown"));
  return plan;
}

}  // namespace

bool ModulePlan::has(const std::string& id) const {
  const auto is_it = [&](const auto& resource) { return resource.second == id; };
  return std::ranges::any_of(existing, is_it) && std::ranges::none_of(vanished, is_it);
}

ModulePlan read_module_plan(const std::string& json) {
  try {
    return plan_from(Json::parse(json));
  } catch (const Json::exception&) {
    throw Error("tofu's plan is not the JSON that this repool knows");
  }
}

ModuleState read_module_state(const std::string& json) {
  try {
    const auto state = Json::parse(json);
    if (state.at("version") != 4) throw Error("tofu's state is in a format that this repool does not know");
    ModuleState result{{}, report_from(member(member(member(state, "outputs"), "machines"), "value"))};
    for (const auto& resource : member(state, "resources")) {
      if (resource.at("mode") != "managed") continue;
      for (const auto& instance : resource.at("instances"))
        result.ids.insert(id_of(instance.at("attributes")));
    }
    return result;
  } catch (const Json::exception&) {
    throw Error("tofu's state is not the JSON that this repool knows");
  }
}

// A type is named by its provider, not by the module.
bool is_firewall(const ResourceChange& change) {
  const auto words = split("firewall security_group security_list security_rule secgroup", ' ');
  return std::ranges::any_of(words,
                             [&](const auto& word) { return change.type.find(word) != std::string::npos; });
}

bool is_keyed_by(const std::string& address, const std::string& name) {
  return address.find("[\"" + name + "\"]") != std::string::npos;
}

}  // namespace repool::opentofu
