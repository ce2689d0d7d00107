#include "forge/forge.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "forge/address.hpp"
#include "forge/dialect.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::forge {
namespace {

// Hashed, so that no topic can end the HTML comment and every marker is as long as any other.
std::string marker_line(const std::string& topic) {
  return "<!-- repool " + sha256(topic).substr(0, 32) + " -->\n";
}

// Forges drop carriage returns and trailing space, and JSON takes only sound UTF-8.
std::string as_stored(std::string text) {
  std::erase(text, '\r');
  text.erase(text.find_last_not_of(" \t\n") + 1);
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
}

// One line of at most `most` characters. GitHub refuses those of four bytes.
std::string short_line(const std::string& text, std::size_t most) {
  auto line = log::redact(text);
  std::ranges::replace(line, '\n', ' ');
  std::vector<std::string> characters;
  for (const char byte : printable(trim(line))) {
    if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80U) characters.emplace_back();
    characters.back() += byte;
  }
  for (auto& character : characters) {
    if (character.size() == 4) character = "?";
  }
  if (characters.size() > most) {
    characters.resize(most - 3);
    characters.emplace_back("...");
  }
  return join(characters, "");
}

bool is_commit_id(const std::string& text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

class RestForge : public Forge {
 public:
  RestForge(const Settings& settings, std::unique_ptr<Dialect> dialect)
      : dialect_(std::move(dialect)),
        facts_(dialect_->facts()),
        api_(settings, facts_.rights),
        project_(printable(settings.project)),
        number_(settings.pull_request),
        run_url_(settings.run_url) {}

  PullRequest pull_request() override {
    PullRequest found;
    api_.retrying("read " + subject(), [&] {
      found = dialect_->pull_request(api_, number_);
      if (!is_commit_id(found.head_commit) || found.base_branch.empty()) {
        throw Error("the forge names no head commit or no base branch");
      }
    });
    return found;
  }

  std::size_t comment_limit() const override { return facts_.comment_bytes - marker_line("").size(); }

  void keep_comment(const std::string& topic, const std::string& body) override {
    const auto activity = "comment on " + subject();
    if (body.size() > comment_limit()) {
      throw Error("cannot " + activity + ": the text has " + counted(body.size(), "byte") +
                  ", and the limit is " + std::to_string(comment_limit()));
    }
    const auto marker = marker_line(topic);
    const auto text = dialect_->inert(as_stored(marker + log::redact(body)));
    api_.retrying(activity, [&] { settle_comment(marker, text); });
  }

  void set_status(const std::string& commit, const std::string& context, State state,
                  const std::string& description) override {
    const auto activity = "set the status " + printable(context) + " in " + project_;
    if (!is_commit_id(commit)) {
      throw Error("cannot " + activity + ": \"" + printable(commit) + "\" is not a commit's full ID");
    }
    const CommitStatus status{.commit = commit,
                              .context = short_line(context, 255),
                              .state = state,
                              .description = short_line(description, facts_.description_characters),
                              .link = run_url_};
    api_.retrying(activity, [&] {
      if (!dialect_->has_status(api_, status)) dialect_->post_status(api_, status);
    });
  }

 private:
  std::string subject() const {
    if (number_ == 0) throw Error("no pull request is known; run this in its CI job, or give --pull-request");
    return "pull request " + std::to_string(number_) + " of " + project_;
  }

  // The bodies by ID, so the oldest comes first.
  std::map<std::int64_t, std::string> own_comments(const std::string& marker) {
    if (own_name_.empty()) own_name_ = dialect_->own_name(api_);
    if (own_name_.empty()) throw Error("the forge does not say whose the token is");
    std::map<std::int64_t, std::string> found;
    api_.each_page(dialect_->comments_url(number_) + "?per_page=100", [&](const Json& page) {
      for (const auto& comment : page.get_ref<const Json::array_t&>()) {
        if (text_at(comment, facts_.author_pointer) != own_name_) continue;
        const auto body = as_stored(text_at(comment, "/body"));
        if ((body + "\n").starts_with(marker)) found[comment.at("id").get<std::int64_t>()] = body;
      }
    });
    return found;
  }

  void settle_comment(const std::string& marker, const std::string& text) {
    const auto payload = Json{{"body", text}}.dump();
    auto comments = own_comments(marker);
    if (comments.empty()) {
      api_.require_success(api_.send("POST", dialect_->comments_url(number_), payload));
      // A request that was sent twice, or another run, may have made a second one.
      comments = own_comments(marker);
    }
    for (const auto& [id, body] : comments) {
      const bool kept = id == comments.begin()->first;
      if (kept && body == text) continue;
      const auto url = dialect_->comment_url(number_, std::to_string(id));
      const auto response = kept ? api_.send(facts_.edit_method, url, payload) : api_.send("DELETE", url);
      if (response.status == 404 && kept) throw Unavailable("the comment was deleted meanwhile");
      if (response.status != 404) api_.require_success(response);
    }
  }

  std::unique_ptr<Dialect> dialect_;
  Dialect::Facts facts_;
  Api api_;
  std::string project_;
  int number_;
  std::string run_url_;
  std::string own_name_;
};

void check_token(Kind kind, const std::string& token) {
  const std::string ways = "set REPOOL_FORGE_TOKEN or give --forge-token-file";
  if (kind == Kind::GitLab && (token.empty() || token == environment("CI_JOB_TOKEN"))) {
    throw Error("GitLab needs an access token with the scope `api`, as CI_JOB_TOKEN cannot comment; " + ways +
                ", or in GitLab CI set GITLAB_TOKEN");
  }
  if (token.empty()) throw Error("the forge needs a token; " + ways + ", or in Actions pass on GITHUB_TOKEN");
  if (std::ranges::any_of(token, [](unsigned char byte) { return byte <= ' ' || byte > '~'; })) {
    throw Error("the forge's token must be one word of ASCII; check --forge-token-file or its variable");
  }
}

}  // namespace

std::unique_ptr<Forge> open_forge(const Settings& settings) {
  auto clean = settings;
  clean.token = clean_token(settings.token);
  if (clean.kind.empty()) {
    throw Error(
        "this is no CI job of GitHub, GitLab, Gitea or Forgejo, so name the Git service with --forge");
  }
  const auto kind = parse_kind(clean.kind);
  if (clean.api_url.empty()) throw Error("the forge's address is not known; give --forge-url");
  const auto root = api_root(kind, clean.api_url);
  if (clean.project.empty()) throw Error("the forge's project is not known; give --forge-project");
  if (clean.pull_request < 0) throw Error("--pull-request must be a number above 0");
  check_token(kind, clean.token);
  const auto make = kind == Kind::GitHub   ? github_dialect
                    : kind == Kind::GitLab ? gitlab_dialect
                                           : gitea_dialect;
  return std::make_unique<RestForge>(clean, make(root, clean.project));
}

}  // namespace repool::forge
