#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

std::string route_of(const Received& request) {
  return (request.query("watch") == "true" ? "WATCH" : request.method) + " " + request.path();
}

}  // namespace

const Authority& api_authority() {
  static const Authority authority;
  return authority;
}

ScriptedApi::ScriptedApi(bool client_certificates)
    : server_([this](Exchange& exchange) { dispatch(exchange); },
              ServerTls{api_authority().issue("api"), client_certificates ? api_authority().pem() : ""}) {}

void ScriptedApi::on(const std::string& route, const Script& script) {
  const std::lock_guard lock(mutex_);
  scripts_[route] = script.answers;
}

void ScriptedApi::push(const std::string& path, const std::string& bytes) {
  const std::lock_guard lock(mutex_);
  unsent_[path] += bytes;
}

Handler ScriptedApi::pushed_events() {
  return [this](Exchange& exchange) {
    exchange.begin_stream();
    while (!exchange.closes_within(2ms)) {
      std::unique_lock lock(mutex_);
      const auto bytes = std::exchange(unsent_[exchange.request().path()], "");
      lock.unlock();
      if (!bytes.empty()) exchange.send_chunk(bytes);
    }
  };
}

void ScriptedApi::dispatch(Exchange& exchange) {
  const auto route = route_of(exchange.request());
  auto handler = answer_text(404, "404 page not found");
  if (route.starts_with("WATCH")) handler = pushed_events();
  {
    const std::lock_guard lock(mutex_);
    auto& script = scripts_[route];
    if (!script.empty()) handler = script.front();
    if (script.size() > 1) script.pop_front();
  }
  handler(exchange);
}

std::vector<Received> ScriptedApi::calls(const std::string& route) const {
  auto requests = server_.requests();
  std::erase_if(requests, [&](const Received& request) { return route_of(request) != route; });
  return requests;
}

kube::Connection ScriptedApi::connection() const {
  return {.server = server_.url(), .transport = {.ca_pem = api_authority().pem()}, .token = "scripted-token"};
}

kube::Limits brisk() { return {.retry_for = 60s, .first_pause = 1ms, .longest_pause = 4ms}; }

kube::Limits without_retries() {
  auto limits = brisk();
  limits.retry_for = 0ms;
  return limits;
}

Handler answer_text(int code, const std::string& body, const std::vector<std::string>& headers) {
  return [=](Exchange& exchange) { exchange.reply(code, body, headers); };
}

Handler answer(int code, const json& body, const std::vector<std::string>& headers) {
  return answer_text(code, body.dump(), headers);
}

json status_object(int code, const std::string& reason, const std::string& message, const json& details) {
  return {{"kind", "Status"}, {"status", "Failure"}, {"code", code},
          {"reason", reason}, {"message", message},  {"details", details}};
}

Handler answer_status(int code, const std::string& reason, const std::string& message, const json& details) {
  return answer(code, status_object(code, reason, message, details));
}

Handler answer_not_found(const std::string& kind, const std::string& name) {
  return answer_status(404, "NotFound", kind + " \"" + name + "\" not found",
                       {{"kind", kind}, {"name", name}});
}

Handler answer_list(const std::string& version, const std::vector<json>& items, const std::string& next) {
  return answer(200, {{"metadata", {{"resourceVersion", version}, {"continue", next}}}, {"items", items}});
}

Handler answer_stream(const std::string& bytes, bool end_cleanly) {
  return [=](Exchange& exchange) {
    exchange.begin_stream();
    if (!bytes.empty()) exchange.send_chunk(bytes);
    if (end_cleanly) exchange.end_stream();
  };
}

json api_object(const std::string& name, const std::string& version, const std::string& more) {
  json object{{"metadata", {{"name", name}, {"uid", "uid-" + name}, {"resourceVersion", version}}}};
  object.merge_patch(json::parse(more));
  return object;
}

std::string event_line(const std::string& type, const json& object) {
  return json{{"type", type}, {"object", object}}.dump() + "\n";
}

}  // namespace repool::test
