#include "tests/integration/forge/stand_ins/stand_in.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "support/http/client.hpp"

namespace repool::test {
namespace {

using nlohmann::json;

ForgeAnswer refusal(int status, const std::string& message) {
  return {status, json{{"message", message}}.dump()};
}

std::ptrdiff_t characters(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

// One request, against the content.
class Call {
 public:
  Call(ForgeContent& content, const Received& request, bool gitlab)
      : content_(content), request_(request), gitlab_(gitlab), path_(request.path()) {}

  ForgeAnswer answer() {
    if (request_.header("authorization") != "Bearer " + content_.token)
      return refusal(401, "Bad credentials");
    if (!gitlab_ && content_.has_graphql && is("POST", "/api/graphql")) {
      return {200, json{{"data", {{"viewer", {{"login", content_.user}}}}}}.dump()};
    }
    if (!take(gitlab_ ? "/api/v4" : "/api/v3")) return refusal(404, "Not Found");
    if (content_.read_only && request_.method != "GET") return forbidden();
    if (request_.method == "POST" && request_.header("content-type") != "application/json") {
      return refusal(415, "Unsupported Media Type");
    }
    return gitlab_ ? gitlab() : github();
  }

 private:
  ForgeAnswer github() {
    if (is("GET", "/user")) {
      return content_.user.ends_with("[bot]") ? forbidden()
                                              : ForgeAnswer{200, json{{"login", content_.user}}.dump()};
    }
    if (!take("/repos/team/infra")) return refusal(404, "Not Found");
    if (is("GET", "/pulls/7")) {
      return {200, json{{"state", content_.open ? "open" : "closed"},
                        {"head", {{"sha", content_.head_commit}, {"ref", "change"}}},
                        {"base", {{"ref", content_.base_branch}}}}
                       .dump()};
    }
    if (is("GET", "/issues/7/comments")) return page(comments());
    if (is("POST", "/issues/7/comments")) return write_comment(nullptr);
    if (take("/issues/comments/")) return change_comment();
    if (request_.method == "POST" && take("/statuses/")) return github_status();
    if (take("/commits/") && path_.ends_with("/status")) {
      auto list = page(newest_statuses());
      list.body = R"({"statuses": )" + list.body + "}";
      return list;
    }
    return refusal(404, "Not Found");
  }

  ForgeAnswer gitlab() {
    if (is("GET", "/user")) return {200, json{{"username", content_.user}}.dump()};
    if (!take("/projects/team%2Finfra") && !take("/projects/42"))
      return refusal(404, "404 Project Not Found");
    if (is("GET", "/merge_requests/7")) {
      return {200, json{{"state", content_.open ? "opened" : "merged"},
                        {"sha", content_.head_commit},
                        {"target_branch", content_.base_branch}}
                       .dump()};
    }
    if (is("GET", "/merge_requests/7/notes")) return page(comments());
    if (is("POST", "/merge_requests/7/notes")) return write_comment(nullptr);
    if (take("/merge_requests/7/notes/")) return change_comment();
    if (request_.method == "POST" && take("/statuses/")) return gitlab_status();
    if (take("/repository/commits/") && path_.ends_with("/statuses")) return page(newest_statuses());
    return refusal(404, "404 Not found");
  }

  bool is(const std::string& method, const std::string& path) const {
    return request_.method == method && path_ == path;
  }

  bool take(const std::string& prefix) {
    if (!path_.starts_with(prefix)) return false;
    path_.erase(0, prefix.size());
    return true;
  }

  std::string field(const char* name) const { return json::parse(request_.body).value(name, ""); }

  ForgeAnswer forbidden() const {
    return refusal(403, gitlab_ ? "403 Forbidden" : "Resource not accessible by integration");
  }

  ForgeAnswer page(const json& all) const {
    const int size = std::min(100, parse_count(request_.query("per_page")).value_or(gitlab_ ? 20 : 30));
    const int number = parse_count(request_.query("page")).value_or(1);
    const int total = static_cast<int>(all.size());
    const int end = std::min(number * size, total);
    ForgeAnswer result{200,
                       json(all.begin() + std::min((number - 1) * size, total), all.begin() + end).dump()};
    const auto next = end < total ? std::to_string(number + 1) : "";
    if (gitlab_) {
      result.headers = {"X-Next-Page: " + next};
    } else if (!next.empty()) {
      result.headers = {"Link: <" + content_.link_origin + "/list?page=" + next + ">; rel=\"next\""};
    }
    return result;
  }

  // GitLab gives the newest first.
  json comments() const {
    auto list = json::array();
    for (const auto& comment : content_.comments) {
      json one{{"id", comment.id}, {"body", comment.body}};
      one[gitlab_ ? "author" : "user"][gitlab_ ? "username" : "login"] = comment.author;
      list.insert(gitlab_ ? list.begin() : list.end(), one);
    }
    return list;
  }

  ForgeAnswer write_comment(ForgeContent::Comment* earlier) {
    std::string body(trim(field("body")));
    if (characters(body) > (gitlab_ ? 1'000'000 : 65'536))
      return refusal(gitlab_ ? 400 : 422, "Body is too long");
    if (gitlab_) {
      std::erase(body, '\r');
      for (const auto& line : split(body, '\n')) {
        if (line.starts_with('/')) content_.quick_actions.push_back(line);
      }
    }
    if (earlier != nullptr) {
      earlier->body = body;
      return {200, json{{"id", earlier->id}}.dump()};
    }
    content_.add_comment(content_.user, body);
    return {201, json{{"id", content_.comments.back().id}}.dump()};
  }

  // Whoever may write to a repository may change anyone's comment.
  ForgeAnswer change_comment() {
    const auto found = std::ranges::find(content_.comments, std::stoll(path_), &ForgeContent::Comment::id);
    if (found == content_.comments.end()) return refusal(404, "Not Found");
    if (request_.method == (gitlab_ ? "PUT" : "PATCH")) return write_comment(&*found);
    if (request_.method != "DELETE") return refusal(405, "Method Not Allowed");
    content_.comments.erase(found);
    return {204};
  }

  json newest_statuses() const {
    std::map<std::string, json> newest;
    int id = 0;
    for (const auto& status : content_.statuses) {
      const auto name = request_.query("name");
      if (!path_.starts_with(status.commit) || (!name.empty() && name != http::escape(status.context)))
        continue;
      newest[status.context] = {{"id", ++id},
                                {gitlab_ ? "name" : "context", status.context},
                                {gitlab_ ? "status" : "state", status.state},
                                {"description", status.description}};
    }
    auto list = json::array();
    for (const auto& [context, status] : newest) list.push_back(status);
    return list;
  }

  ForgeAnswer github_status() {
    const ForgeContent::Status status{path_, field("context"), field("state"), field("description"),
                                      field("target_url")};
    const auto& state = status.state;
    if (state != "pending" && state != "success" && state != "failure" && state != "error") {
      return refusal(422, "State is not included in the list");
    }
    if (characters(status.description) > 140) return refusal(422, "Description is too long");
    if (std::ranges::any_of(status.description, [](unsigned char byte) { return byte >= 0xF0; })) {
      return refusal(422, "Description doesn't accept 4-byte Unicode");
    }
    const auto alike = [&](const auto& other) {
      return other.commit == path_ && other.context == status.context;
    };
    if (std::ranges::count_if(content_.statuses, alike) >= 1000) {
      return refusal(422, "This SHA and context has reached the maximum number of statuses.");
    }
    content_.statuses.push_back(status);
    return {201, "{}"};
  }

  ForgeAnswer gitlab_status() {
    const ForgeContent::Status status{path_, field("name"), field("state"), field("description"),
                                      field("target_url")};
    if (status.state != "pending" && status.state != "success" && status.state != "failed") {
      return refusal(400, "state does not have a valid value");
    }
    if (characters(status.description) > 255) return refusal(400, "description is too long");
    const auto unfinished = std::ranges::find_if(content_.statuses, [&](const auto& other) {
      return other.commit == path_ && other.context == status.context && other.state == "pending";
    });
    if (unfinished == content_.statuses.end()) {
      content_.statuses.push_back(status);
    } else if (status.state == "pending") {
      return refusal(400, "Cannot transition status via :enqueue from :pending");
    } else {
      *unfinished = status;
    }
    return {201, "{}"};
  }

  ForgeContent& content_;
  const Received& request_;
  bool gitlab_;
  std::string path_;  // What is left of it to match.
};

}  // namespace

ForgeStandIn::ForgeStandIn(std::string kind)
    : kind_(std::move(kind)), server_([this](Exchange& exchange) {
        const auto result = answer(exchange.request());
        if (result.status != 0) exchange.reply(result.status, result.body, result.headers);
      }) {}

forge::Settings ForgeStandIn::settings() const {
  return {.kind = kind_,
          .api_url = url(),
          .project = "team/infra",
          .pull_request = 7,
          .token = content().token,
          .first_retry = 1ms};
}

ForgeContent ForgeStandIn::content() const {
  const std::lock_guard lock(mutex_);
  return content_;
}

void ForgeStandIn::change(const std::function<void(ForgeContent&)>& edit) {
  const std::lock_guard lock(mutex_);
  edit(content_);
}

void ForgeStandIn::disturb(const std::string& method, ForgeAnswer answer, int effects) {
  const std::lock_guard lock(mutex_);
  disturbances_.push_back({method, std::move(answer), effects});
}

std::size_t ForgeStandIn::writes() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      requests(), [](const Received& one) { return one.method != "GET" && one.path() != "/api/graphql"; }));
}

ForgeAnswer ForgeStandIn::answer(const Received& request) {
  const std::lock_guard lock(mutex_);
  const auto serve = [&] { return Call(content_, request, kind_ == "gitlab").answer(); };
  const auto found = std::ranges::find(disturbances_, request.method, &Disturbance::method);
  if (found == disturbances_.end()) return serve();
  for (int i = 0; i < found->effects; ++i) serve();
  auto result = found->answer;
  disturbances_.erase(found);
  return result;
}

}  // namespace repool::test
