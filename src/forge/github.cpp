// GitHub's API, and Gitea's and Forgejo's, which are modelled on it.
#include <nlohmann/json.hpp>

#include "forge/dialect.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::forge {
namespace {

std::string repository_path(const std::string& project) {
  const auto parts = split(project, '/');
  const auto is_name = [](const std::string& part) { return part != "." && part != ".."; };
  if (parts.size() != 2 || !is_name(parts[0]) || !is_name(parts[1])) {
    throw Error("--forge-project must be as OWNER/NAME");
  }
  return "/repos/" + http::escape(parts[0]) + "/" + http::escape(parts[1]);
}

std::string github_state(State state) {
  if (state == State::Pending) return "pending";
  if (state == State::Success) return "success";
  return state == State::Failure ? "failure" : "error";
}

class GitHubDialect : public Dialect {
 public:
  GitHubDialect(const std::string& root, const std::string& project)
      : root_(root), repository_(root + repository_path(project)) {}

  Facts facts() const override {
    return {.rights =
                "the token needs `pull-requests: write` and `statuses: write`, and is read-only in a pull "
                "request from a fork",
            .comment_bytes = 65'536,
            .description_characters = 140,
            .author_pointer = "/user/login",
            .edit_method = "PATCH"};
  }

  PullRequest pull_request(Api& api, int number) const override {
    const auto found = api.get(repository_ + "/pulls/" + std::to_string(number));
    return {.number = number,
            .head_commit = text_at(found, "/head/sha"),
            .head_ref = "refs/pull/" + std::to_string(number) + "/head",
            .base_branch = text_at(found, "/base/ref"),
            .open = text_at(found, "/state") == "open"};
  }

  std::string own_name(Api& api) const override {
    const auto user = api.send("GET", root_ + "/user");
    if (user.status != 403) {
      api.require_success(user);
      return text_at(Json::parse(user.body), "/login");
    }
    // An app's token, which that of Actions is, has no user, but GraphQL names its bot.
    const auto parent = root_.ends_with("/api/v3") ? root_.substr(0, root_.rfind('/')) : root_;
    const auto viewer = api.send("POST", parent + "/graphql", R"({"query": "{ viewer { login } }"})");
    const auto name = text_at(Json::parse(viewer.body, nullptr, false), "/data/viewer/login");
    if (name.empty()) return "github-actions[bot]";
    return name.ends_with("[bot]") ? name : name + "[bot]";
  }

  std::string comments_url(int number) const override {
    return repository_ + "/issues/" + std::to_string(number) + "/comments";
  }

  std::string comment_url(int /*number*/, const std::string& id) const override {
    return repository_ + "/issues/comments/" + id;
  }

  bool has_status(Api& api, const CommitStatus& status) const override {
    bool found = false;
    // The combined status has the newest of each context. Gitea's names are `limit` and `status`.
    const auto url = repository_ + "/commits/" + status.commit + "/status?per_page=100&limit=50";
    api.each_page(url, [&](const Json& page) {
      for (const auto& one : page.value("statuses", Json())) {
        if (text_at(one, "/context") != status.context) continue;
        found = text_at(one, one.contains("state") ? "/state" : "/status") == github_state(status.state) &&
                text_at(one, "/description") == status.description;
      }
    });
    return found;
  }

  void post_status(Api& api, const CommitStatus& status) const override {
    Json body{{"state", github_state(status.state)},
              {"context", status.context},
              {"description", status.description}};
    if (!status.link.empty()) body["target_url"] = status.link;
    api.require_success(api.send("POST", repository_ + "/statuses/" + status.commit, body.dump()));
  }

 protected:
  const std::string& root() const { return root_; }

 private:
  std::string root_;
  std::string repository_;
};

class GiteaDialect : public GitHubDialect {
 public:
  using GitHubDialect::GitHubDialect;

  // It states no limits, so we keep to GitHub's.
  Facts facts() const override {
    auto facts = GitHubDialect::facts();
    facts.rights =
        "the token needs the scopes read:user, write:issue and write:repository, and is read-only in a pull "
        "request from a fork";
    return facts;
  }

  std::string own_name(Api& api) const override { return text_at(api.get(root() + "/user"), "/login"); }
};

}  // namespace

std::unique_ptr<Dialect> github_dialect(const std::string& root, const std::string& project) {
  return std::make_unique<GitHubDialect>(root, project);
}

std::unique_ptr<Dialect> gitea_dialect(const std::string& root, const std::string& project) {
  return std::make_unique<GiteaDialect>(root, project);
}

}  // namespace repool::forge
