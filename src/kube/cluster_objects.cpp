#include "kube/cluster_objects.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/objects/fields.hpp"
#include "kube/objects/objects.hpp"
#include "kube/preflight_reader.hpp"
#include "kube/volumes.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

ListOptions if_allowed(PreflightReader& reader, const char* what) {
  const auto is_forbidden = [&reader, what](const http::Response& response) {
    return reader.is_forbidden(response, what, "list");
  };
  return {.stop = reader.stop, .excuses = is_forbidden};
}

// Each is a line such as "[-]etcd failed: reason withheld".
std::vector<std::string> read_failed_checks(PreflightReader& reader) {
  const Call call{.path = "/readyz?verbose", .retry = false, .stop = reader.stop};
  const auto response = reader.client.send(call);
  if (http::succeeded(response) || reader.is_forbidden(response, "the API server's health", "get /readyz"))
    return {};
  std::vector<std::string> failed;
  for (const auto& line : split(response.body, '\n')) {
    if (line.starts_with("[-]")) failed.push_back(printable(line.substr(3, line.find(' ') - 3)));
  }
  if (response.status != 500 || failed.empty()) reader.client.fail(call, response);
  std::ranges::sort(failed);
  return failed;
}

ServerFacts read_server_facts(PreflightReader& reader) {
  const Call call{.path = "/version", .stop = reader.stop, .reads_certificate = true};
  const auto response = reader.client.send(call);
  ServerFacts server{.certificate_expires = response.certificate_expires};
  if (!reader.is_forbidden(response, "the API server's version", "get /version"))
    server.version = parse_version(text_at(reader.client.body_of(call, response), {"gitVersion"}));
  server.failed_checks = read_failed_checks(reader);
  return server;
}

}  // namespace

bool PreflightReader::is_forbidden(const http::Response& response, const std::string& what,
                                   const std::string& verb) {
  if (response.status != 403) return false;
  const auto entry = fmt::format("{}: {} is forbidden", what, verb);
  if (std::ranges::count(unread, entry) == 0) unread.push_back(entry);
  return true;
}

std::vector<Controller> list_jobs(Client& client, ListOptions options) {
  std::vector<Controller> jobs;
  for (const std::string kind : {"CronJob", "Job"}) {
    const auto before = jobs.size();
    options.on_restart = [&] { jobs.resize(before); };
    options.outline = &controller_outline(kind);
    const auto take = [&](const nlohmann::json& object) {
      auto job = controller_from(kind, object);
      const bool is_of_cron_job = job.owner && job.owner->kind == "CronJob";
      if (!job.host_paths.empty() && !is_of_cron_job) jobs.push_back(std::move(job));
    };
    client.list("/apis/batch/v1/" + lower_case(kind) + "s", take, options);
  }
  return jobs;
}

ClusterObjects read_cluster_objects(Client& client, bool with_api_uses, const std::stop_token& stop) {
  PreflightReader reader{client, stop};
  ClusterObjects cluster_objects;
  cluster_objects.server = read_server_facts(reader);
  cluster_objects.volumes = list_persistent_volumes(client, if_allowed(reader, "PersistentVolumes"));
  cluster_objects.jobs = list_jobs(client, if_allowed(reader, "Jobs and CronJobs"));
  if (with_api_uses) cluster_objects.api_uses = read_api_uses(reader, cluster_objects.server.version);
  cluster_objects.unread = std::move(reader.unread);
  return cluster_objects;
}

}  // namespace repool::kube
