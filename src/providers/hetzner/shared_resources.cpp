#include "providers/hetzner/shared_resources.hpp"

#include <nlohmann/json.hpp>

#include "model/text.hpp"
#include "providers/hetzner/api_error.hpp"
#include "providers/hetzner/firewall_rules.hpp"
#include "providers/ownership.hpp"

namespace repool::hetzner {
namespace {

constexpr std::size_t most_in_group = 10;
constexpr int most_groups = 50;

// Without its comment.
std::string bare_key(std::string_view public_key) {
  auto words = split(trim(public_key), ' ');
  words.resize(2);
  return join(words, " ");
}

template <class Item>
Item find_or_make(Project& project, const Collection<Item>& collection, const std::string& noun,
                  const std::string& suffix, Json body) {
  const auto name = project.shared_name(suffix);
  auto item = collection.by_name(name);
  if (!item) {
    body["name"] = name;
    body["labels"] = providers::cluster_labels(project.cluster);
    auto made = collection.make(body);
    if (made.actions) project.actions.await(*made.actions);
    item = std::move(made.item);
  }
  if (!project.owns_shared(*item)) throw_name_taken(noun, *item);
  return *item;
}

}  // namespace

Id SharedResources::remembered(const std::string& what, const std::function<Id()>& find) {
  const std::lock_guard lock(mutex_);
  if (!known_.contains(what)) known_.emplace(what, find());
  return known_.at(what);
}

void SharedResources::forget() {
  const std::lock_guard lock(mutex_);
  known_.clear();
}

Id SharedResources::key(const std::string& public_key) {
  const auto wanted = bare_key(public_key);
  const auto name = project_.shared_name(sha256(wanted).substr(0, 12));
  const auto look = [&]() -> std::optional<SshKey> {
    std::optional<SshKey> namesake;
    for (const auto& key : project_.keys.all()) {
      if (bare_key(key.public_key) == wanted) return key;
      if (key.name == name) namesake = key;
    }
    if (namesake) throw_name_taken("SSH key", *namesake);
    return std::nullopt;
  };
  return remembered("key " + wanted, [&] {
    if (const auto known = look()) return known->id;
    const Json body{
        {"name", name}, {"public_key", wanted}, {"labels", providers::cluster_labels(project_.cluster)}};
    return project_.keys.make(body, look).item.id;
  });
}

Id SharedResources::firewall(Role role, const FirewallSources& sources) {
  return remembered("firewall " + to_string(role), [&] {
    return find_or_make(project_, project_.firewalls, "firewall", to_string(role),
                        {{"rules", rules_json(first_rules(role, sources))}})
        .id;
  });
}

void SharedResources::with_placement_group(const std::function<void(Id)>& join) {
  const std::lock_guard lock(placing_);
  for (int number = 1; number <= most_groups; ++number) {
    const auto group = find_or_make(project_, project_.groups, "placement group",
                                    "control-" + std::to_string(number), {{"type", "spread"}});
    if (group.servers.size() >= most_in_group) continue;
    try {
      return join(group.id);
    } catch (const ApiError& refusal) {
      if (refusal.code() != "placement_group_member_limit_reached" || group.servers.empty()) throw;
    }
  }
  throw Error("all " + counted(most_groups, "placement group") + " are full");
}

}  // namespace repool::hetzner
