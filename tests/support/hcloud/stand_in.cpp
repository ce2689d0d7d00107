#include "tests/support/hcloud/stand_in.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/error.hpp"

namespace repool::test {

using nlohmann::json;

HcloudStandIn::HcloudStandIn()
    : process_({.arguments = {"/usr/bin/python3", "-BS", REPOOL_SOURCE_DIR "/tests/support/hcloud/stand_in"},
                .environment = {{"HCLOUD_TOKEN", token()}}}) {
  for (char letter = 0; process_.read(&letter, 1, 90s) == 1;) {
    if (letter == '\n') return;
    endpoint_ += letter;
  }
  throw Error("the Hetzner stand-in did not start: " + process_.errors());
}

std::string HcloudStandIn::token() { return "HcloudTokenMarker" + std::string(47, '7'); }

std::string HcloudStandIn::read_only_token() {
  auto reversed = token();
  std::ranges::reverse(reversed);
  return reversed;
}

json HcloudStandIn::control(const std::string& command, const json& body) {
  const auto url = endpoint_.substr(0, endpoint_.rfind('/')) + "/control/" + command;
  const auto reply =
      client_.send({.method = "POST", .url = url, .body = body.is_null() ? "{}" : body.dump()});
  if (!http::succeeded(reply)) throw Error("the Hetzner stand-in refused " + command + ": " + reply.body);
  return json::parse(reply.body);
}

json HcloudStandIn::state() { return control("state", {}); }

std::vector<std::string> HcloudStandIn::names(const std::string& kind) {
  const auto all = state();
  std::vector<std::string> found;
  for (const auto& one : all.at(kind)) found.push_back(one.at("name"));
  std::ranges::sort(found);
  return found;
}

std::vector<std::string> HcloudStandIn::everything() {
  const auto all = state();
  std::vector<std::string> found;
  for (const std::string kind : {"firewalls", "placement_groups", "servers", "ssh_keys", "volumes"}) {
    for (const auto& one : all.at(kind)) found.push_back(kind + '/' + one.at("name").get<std::string>());
  }
  std::ranges::sort(found);
  return found;
}

std::vector<std::string> HcloudStandIn::requests(const std::string& prefix) {
  const auto log = control("requests", {});
  std::vector<std::string> found;
  for (const auto& entry : log.at("requests")) {
    const auto line = entry.at("request").get<std::string>();
    if (line.starts_with(prefix)) found.push_back(line);
  }
  return found;
}

}  // namespace repool::test
