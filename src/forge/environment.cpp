// What the variables of a CI job say about its forge.
#include <nlohmann/json.hpp>

#include "forge/address.hpp"
#include "forge/api.hpp"
#include "forge/forge.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::forge {
namespace {

struct CiJob {
  Settings settings;
  std::string project_path;  // GitLab's other name for the project.
};

std::string first_set(std::initializer_list<const char*> names) {
  for (const auto* name : names) {
    if (auto value = environment(name)) return *value;
  }
  return "";
}

// Only the number is read: much of an event is written by the pull request's author.
int pull_request_of_event(const std::string& file) {
  try {
    const auto event = Json::parse(read_file(file));
    const bool is_comment =
        event.contains("issue") && event.at("issue").value("pull_request", Json()).is_object();
    return parse_count(event.at(is_comment ? "issue" : "pull_request").at("number").dump()).value_or(0);
  } catch (const Error& error) {
    log::debug(error.what());
  } catch (const Json::exception&) {
    log::debug("the CI's event names no pull request");
  }
  return 0;
}

int pull_request_of_actions() {
  const auto ref = split(first_set({"GITHUB_REF"}), '/');
  if (ref.size() == 4 && ref[0] == "refs" && ref[1] == "pull") return parse_count(ref[2]).value_or(0);
  const auto file = environment("GITHUB_EVENT_PATH");
  return file ? pull_request_of_event(*file) : 0;
}

CiJob actions_job() {
  Settings job{.api_url = first_set({"GITHUB_API_URL"}),
               .project = first_set({"GITHUB_REPOSITORY"}),
               .pull_request = pull_request_of_actions()};
  const bool gitea =
      !first_set({"GITEA_ACTIONS", "FORGEJO_ACTIONS"}).empty() || job.api_url.ends_with("/api/v1");
  job.kind = gitea ? "gitea" : "github";
  job.token = gitea ? first_set({"GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN"})
                    : first_set({"GITHUB_TOKEN", "GH_TOKEN"});
  auto server = first_set({"GITHUB_SERVER_URL"});
  while (server.ends_with('/')) server.pop_back();
  if (job.api_url.empty()) job.api_url = server;
  if (!server.empty() && !job.project.empty()) {
    job.clone_url = server + "/" + job.project + ".git";
    const auto run = first_set({gitea ? "GITHUB_RUN_NUMBER" : "GITHUB_RUN_ID"});
    if (!run.empty()) job.run_url = server + "/" + job.project + "/actions/runs/" + run;
  }
  return {.settings = job};
}

// A fork's pipeline runs in the fork, so the merge request's project comes first.
CiJob gitlab_job() {
  const auto page = first_set({"CI_MERGE_REQUEST_PROJECT_URL", "CI_PROJECT_URL"});
  return {.settings = {.kind = "gitlab",
                       .api_url = first_set({"CI_API_V4_URL"}),
                       .project = first_set({"CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID"}),
                       .pull_request = parse_count(first_set({"CI_MERGE_REQUEST_IID"})).value_or(0),
                       .token = first_set({"GITLAB_TOKEN"}),
                       .run_url = first_set({"CI_JOB_URL"}),
                       .clone_url = page.empty() ? "" : page + ".git"},
          .project_path = first_set({"CI_MERGE_REQUEST_PROJECT_PATH", "CI_PROJECT_PATH"})};
}

std::optional<CiJob> current_job() {
  if (!first_set({"GITLAB_CI", "CI_API_V4_URL"}).empty()) return gitlab_job();
  if (!first_set({"GITHUB_ACTIONS", "GITEA_ACTIONS", "FORGEJO_ACTIONS", "GITHUB_API_URL"}).empty()) {
    return actions_job();
  }
  return std::nullopt;
}

bool is_same_forge(const Settings& given, const Settings& job) {
  try {
    const auto kind = parse_kind(job.kind);
    if (!given.kind.empty() && parse_kind(given.kind) != kind) return false;
    return given.api_url.empty() || api_root(kind, given.api_url) == api_root(kind, job.api_url);
  } catch (const Error&) {
    return false;  // open_forge says what is wrong with the flags.
  }
}

void fill_if_empty(std::string& field, const std::string& value) {
  if (field.empty()) field = value;
}

}  // namespace

Settings from_environment(Settings given) {
  fill_if_empty(given.token, first_set({"REPOOL_FORGE_TOKEN"}));
  const auto job = current_job();
  if (job) fill_if_empty(given.run_url, job->settings.run_url);
  if (job && is_same_forge(given, job->settings)) {
    fill_if_empty(given.kind, job->settings.kind);
    fill_if_empty(given.api_url, job->settings.api_url);
    fill_if_empty(given.token, job->settings.token);
    fill_if_empty(given.project, job->settings.project);
    if (given.project == job->settings.project || given.project == job->project_path) {
      fill_if_empty(given.clone_url, job->settings.clone_url);
      if (given.pull_request == 0) given.pull_request = job->settings.pull_request;
    }
  }
  given.token = clean_token(given.token);
  return given;
}

}  // namespace repool::forge
