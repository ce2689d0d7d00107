#include "etcd/gateway.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::etcd {

using nlohmann::json;

namespace {

// Longer than etcd's own, whose error says more.
constexpr Duration change_limit = 20s;

// The gateway leaves out every field that is zero, false or empty.
const json& field(const json& object, const char* name) {
  static const json none;
  const auto found = object.find(name);
  return found == object.end() ? none : *found;
}

// 64-bit numbers travel as decimal strings.
std::uint64_t number_field(const json& object, const char* name) {
  const auto text = text_field(object, name);
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

[[noreturn]] void throw_unreadable(const std::string& url) {
  throw Error(fmt::format("cannot call {}: the answer is not one of etcd's", url));
}

[[noreturn]] void throw_refusal(const std::string& url, int status, const json& refusal) {
  // These come with the status of a final refusal, or with another in each release.
  constexpr std::array passing{"not enough started members", "in sync with leader", "not leader"};
  constexpr std::array electing{"leader changed", "no leader", "request timed out"};
  const auto message = text_field(refusal, "message");
  const auto text = fmt::format("cannot call {}: {}", url,
                                message.empty() ? fmt::format("HTTP status {}", status) : printable(message));
  if (std::ranges::any_of(electing,
                          [&](const char* part) { return message.find(part) != std::string::npos; })) {
    throw LeaderElection(text);
  }
  if (status >= 500 || status == 408 || status == 429 ||
      std::ranges::any_of(passing, [&](const char* end) { return message.ends_with(end); })) {
    throw Unavailable(text);
  }
  throw Error(text);
}

}  // namespace

std::string text_field(const json& object, const char* name) {
  const auto& value = field(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

Gateway::Gateway(Endpoint endpoint, std::stop_token stop)
    : endpoint_(std::move(endpoint)), stop_(std::move(stop)), client_(endpoint_.transport) {}

MemberStatus Gateway::status() {
  const auto answer = call("/v3/maintenance/status", json::object(), short_limit);
  const MemberStatus found{.cluster_id = number_field(field(answer, "header"), "cluster_id"),
                           .id = number_field(field(answer, "header"), "member_id"),
                           .leader = number_field(answer, "leader"),
                           .term = number_field(answer, "raftTerm"),
                           .learner = field(answer, "isLearner") == true,
                           .troubled = !field(answer, "errors").empty()};
  if (found.cluster_id == 0 || found.id == 0) throw_unreadable(endpoint_.url);
  return found;
}

void Gateway::prove_quorum(Duration limit) {
  call("/v3/kv/range", {{"key", "aGVhbHRo"}, {"count_only", true}}, limit);  // Any key serves: "health".
}

std::vector<EtcdMember> Gateway::list_members() {
  const auto answer = call("/v3/cluster/member/list", json::object(), short_limit);
  std::vector<EtcdMember> members;
  for (const auto& listed : field(answer, "members")) {
    const auto& urls = field(listed, "peerURLs");
    const auto id = number_field(listed, "ID");
    if (id == 0 || !urls.is_array() || urls.empty() || !urls[0].is_string()) throw_unreadable(endpoint_.url);
    members.push_back({.id = id,
                       .name = text_field(listed, "name"),
                       .peer_url = urls[0],
                       .learner = field(listed, "isLearner") == true});
  }
  if (members.empty()) throw_unreadable(endpoint_.url);
  return members;
}

void Gateway::add_learner(const std::string& peer_url) {
  call("/v3/cluster/member/add", {{"peerURLs", json::array({peer_url})}, {"isLearner", true}}, change_limit);
}

void Gateway::promote(std::uint64_t id) {
  call("/v3/cluster/member/promote", {{"ID", std::to_string(id)}}, change_limit,
       "can only promote a learner member");
}

void Gateway::remove(std::uint64_t id) {
  call("/v3/cluster/member/remove", {{"ID", std::to_string(id)}}, change_limit, "member not found");
}

void Gateway::hand_leadership_to(std::uint64_t id) {
  call("/v3/maintenance/transfer-leadership", {{"targetID", std::to_string(id)}}, change_limit);
}

void Gateway::stream(const std::string& path, const std::function<void(const json&)>& on_result) {
  constexpr std::size_t longest_line = std::size_t{16} * 1024 * 1024;
  auto request = request_for(path, json::object(), 1h);
  std::string line;
  const auto take_line = [&] {
    const auto message = json::parse(std::exchange(line, {}), nullptr, false);
    if (message.contains("error")) throw_refusal(request.url, 503, message.at("error"));
    if (!message.contains("result")) throw_unreadable(request.url);
    on_result(message.at("result"));
  };
  request.on_data = [&](std::string_view piece) {
    for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
      line += piece.substr(0, end);
      piece.remove_prefix(end + 1);
      take_line();
    }
    line += piece;
    if (line.size() > longest_line) throw_unreadable(request.url);
    return true;
  };
  const auto response = client_.send(request);
  if (!http::succeeded(response)) {
    const auto refusal = json::parse(response.body, nullptr, false);
    const auto& wrapped = field(refusal, "error");
    throw_refusal(request.url, response.status, wrapped.is_object() ? wrapped : refusal);
  }
  if (!line.empty()) take_line();
}

http::Request Gateway::request_for(const std::string& path, const json& body, Duration limit) const {
  return {.method = "POST",
          .url = endpoint_.url + path,
          .headers = {"Content-Type: application/json"},
          .body = body.dump(),
          .timeout = limit,
          .stop = stop_};
}

json Gateway::call(const std::string& path, const json& body, Duration limit, std::string_view harmless) {
  const auto request = request_for(path, body, limit);
  const auto response = client_.send(request);
  auto answer = json::parse(response.body, nullptr, false);
  if (http::succeeded(response)) {
    if (!answer.is_object()) throw_unreadable(request.url);
    return answer;
  }
  if (!harmless.empty() && text_field(answer, "message").ends_with(harmless)) return json::object();
  throw_refusal(request.url, response.status, answer);
}

}  // namespace repool::etcd
