#include "providers/hetzner/resources.hpp"

#include <nlohmann/json.hpp>

#include "providers/hetzner/api_error.hpp"

namespace repool::hetzner {
namespace {

std::vector<Id> ids_at(const Json& value, std::string_view path) {
  std::vector<Id> ids;
  for (const auto& id : field(value, path)) {
    if (!id.is_number_integer()) throw_malformed("an ID is no number");
    ids.push_back(id.get<Id>());
  }
  return ids;
}

std::vector<std::string> texts_at(const Json& value, std::string_view path) {
  std::vector<std::string> texts;
  for (const auto& text : field(value, path)) {
    if (!text.is_string()) throw_malformed("an address is no text");
    texts.push_back(text.get<std::string>());
  }
  return texts;
}

void read_details(const Json& value, Server& server) {
  // To take these for empty would disown a server of ours.
  if (!field(value, "labels").is_object()) throw_malformed("a server's labels are missing");
  server.status = text_at(value, "status");
  server.address = text_at(value, "public_net/ipv4/ip");
  server.created = parse_time(text_at(value, "created")).value_or(Time{});
  server.volumes = ids_at(value, "volumes");
  for (const auto& firewall : field(value, "public_net/firewalls"))
    server.firewalls.push_back(number_at(firewall, "id").value_or(0));
}

// `assignee` is taking the place of `server`. To take what cannot be read for detached could delete a disk in
// use.
void read_details(const Json& value, Volume& volume) {
  if (!value.contains("assignee") && !value.contains("server"))
    throw_malformed("a volume does not say where it is attached");
  if (field(value, "assignee").is_null() && field(value, "server").is_null()) return;
  volume.server = text_at(value, "assignee/type") == "server" ? number_at(value, "assignee/id")
                                                              : number_at(value, "server");
  if (!volume.server) throw_malformed("a volume is attached to something that is no server");
}

void read_details(const Json& value, Firewall& firewall) {
  for (const auto& target : field(value, "applied_to")) {
    if (const auto server = number_at(target, "server/id")) {
      firewall.servers.push_back(*server);
    } else {
      firewall.has_selector = true;
    }
  }
  for (const auto& rule : field(value, "rules")) {
    firewall.rules.push_back({text_at(rule, "direction"), text_at(rule, "protocol"), text_at(rule, "port"),
                              texts_at(rule, "source_ips"), texts_at(rule, "destination_ips"),
                              text_at(rule, "description")});
  }
}

void read_details(const Json& value, PlacementGroup& group) { group.servers = ids_at(value, "servers"); }

void read_details(const Json& value, SshKey& key) { key.public_key = text_at(value, "public_key"); }

template <class Item>
Item parse_item(const Json& value) {
  Item item;
  item.id = number_at(value, "id").value_or(0);
  item.name = text_at(value, "name");
  if (item.id <= 0 || item.name.empty())
    throw_malformed(std::string("a ") + Item::kind + " lacks its ID or name");
  for (const auto& label : field(value, "labels").items()) {
    if (!label.value().is_string()) throw_malformed("a label is no text");
    item.labels[label.key()] = label.value().get<std::string>();
  }
  item.is_protected = field(value, "protection/delete") == true;
  read_details(value, item);
  return item;
}

}  // namespace

template <class Item>
std::vector<Item> Collection<Item>::all(const std::string& query) const {
  std::vector<Item> items;
  for (const auto& value : api_.list(path(), plural(), query)) items.push_back(parse_item<Item>(value));
  return items;
}

template <class Item>
std::optional<Item> Collection<Item>::by_id(Id id) const {
  const auto answer = api_.call_if_there("GET", path(id));
  if (answer.is_null()) return std::nullopt;
  return parse_item<Item>(field(answer, Item::kind));
}

template <class Item>
std::optional<Item> Collection<Item>::by_name(const std::string& name) const {
  for (auto& item : all("name=" + http::escape(name))) {
    if (item.name == name) return std::move(item);
  }
  return std::nullopt;
}

template <class Item>
Created<Item> Collection<Item>::make(const Json& body, const Lookup& look) const {
  Created<Item> made;
  bool may_exist = false;
  const auto is_found = [&] {
    auto found = look ? look() : by_name(text_at(body, "name"));
    may_exist = false;
    if (found) made = {std::move(*found), std::nullopt};
    return found.has_value();
  };
  api_.retrying([&] {
    if (may_exist && is_found()) return;
    try {
      may_exist = true;
      const auto answer = api_.post_once(path(), body, text_at(body, "user_data"));
      made = {parse_item<Item>(field(answer, Item::kind)), actions_in(answer)};
    } catch (const Error& error) {
      if (is_found()) return;
      if (!has_code(error, "uniqueness_error")) throw;
      throw Unavailable(std::string(error.what()) + ", but lists no such " + Item::kind);
    }
  });
  return made;
}

template <class Item>
std::vector<Action> Collection<Item>::remove(Id id) const {
  return actions_in(api_.call_if_there("DELETE", path(id)));
}

template <class Item>
std::vector<Action> Collection<Item>::history(Id id) const {
  std::vector<Action> actions;
  for (const auto& action : api_.list(path(id) + "/actions", "actions"))
    actions.push_back(parse_action(action));
  return actions;
}

template class Collection<Server>;
template class Collection<Volume>;
template class Collection<Firewall>;
template class Collection<PlacementGroup>;
template class Collection<SshKey>;

}  // namespace repool::hetzner
