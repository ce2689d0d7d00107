// GitLab's API, in which a pull request is a merge request and a comment is a note.
#include <nlohmann/json.hpp>

#include "forge/dialect.hpp"
#include "model/error.hpp"

namespace repool::forge {
namespace {

std::string gitlab_state(State state) {
  if (state == State::Pending) return "pending";
  return state == State::Success ? "success" : "failed";
}

class GitLabDialect : public Dialect {
 public:
  GitLabDialect(const std::string& root, const std::string& project)
      : root_(root), project_(root + "/projects/" + http::escape(project)) {}

  Facts facts() const override {
    // A note holds 1,000,000 characters, and `inert` makes a body at most half as long again.
    return {.rights =
                "the token needs the scope `api` and the role Developer, or Maintainer on a protected branch",
            .comment_bytes = 666'000,
            .description_characters = 255,
            .author_pointer = "/author/username",
            .edit_method = "PUT"};
  }

  PullRequest pull_request(Api& api, int number) const override {
    const auto found = api.get(merge_request_url(number));
    return {.number = number,
            .head_commit = text_at(found, "/sha"),
            .head_ref = "refs/merge-requests/" + std::to_string(number) + "/head",
            .base_branch = text_at(found, "/target_branch"),
            .open = text_at(found, "/state") == "opened"};
  }

  std::string own_name(Api& api) const override { return text_at(api.get(root_ + "/user"), "/username"); }

  std::string comments_url(int number) const override { return merge_request_url(number) + "/notes"; }

  std::string comment_url(int number, const std::string& id) const override {
    return comments_url(number) + "/" + id;
  }

  // A line that begins with a slash is a quick action, such as /merge, and would run with our rights.
  std::string inert(const std::string& body) const override {
    std::string result;
    for (const char letter : body) {
      if (letter == '/' && (result.empty() || result.back() == '\n')) result += ' ';
      result += letter;
    }
    return result;
  }

  bool has_status(Api& api, const CommitStatus& status) const override {
    // Each pipeline of the commit may have one.
    std::int64_t newest = -1;
    bool same = false;
    const auto url = project_ + "/repository/commits/" + status.commit +
                     "/statuses?per_page=100&name=" + http::escape(status.context);
    api.each_page(url, [&](const Json& page) {
      for (const auto& one : page) {
        const auto id = one.at("id").get<std::int64_t>();
        if (text_at(one, "/name") != status.context || id < newest) continue;
        newest = id;
        same = text_at(one, "/status") == gitlab_state(status.state) &&
               text_at(one, "/description") == status.description;
      }
    });
    return same;
  }

  void post_status(Api& api, const CommitStatus& status) const override {
    const auto state = gitlab_state(status.state);
    Json body{{"state", state}, {"name", status.context}, {"description", status.description}};
    if (!status.link.empty() && status.link.size() <= 255) body["target_url"] = status.link;
    const auto response = api.send("POST", project_ + "/statuses/" + status.commit, body.dump());
    if (response.status == 409) throw Unavailable("another update of this commit's statuses is under way");
    // "Cannot transition status via :enqueue from :pending": it has that state already.
    if (response.status == 400 && response.body.find(" from :" + state) != std::string::npos) return;
    api.require_success(response);
  }

 private:
  std::string merge_request_url(int number) const {
    return project_ + "/merge_requests/" + std::to_string(number);
  }

  std::string root_;
  std::string project_;
};

}  // namespace

std::unique_ptr<Dialect> gitlab_dialect(const std::string& root, const std::string& project) {
  if (project.starts_with('.') || project.find(':') != std::string::npos) {
    throw Error("--forge-project must be as GROUP/NAME, or the project's ID");
  }
  return std::make_unique<GitLabDialect>(root, project);
}

}  // namespace repool::forge
