#include "tests/e2e/commands/user.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "model/error.hpp"
#include "model/text.hpp"
#include "tests/e2e/commands/schemas.hpp"

namespace repool::test {

std::string run_git(const std::filesystem::path& folder, Lines arguments) {
  arguments.insert(arguments.begin(),
                   {"git", "-c", "user.name=A Tester", "-c", "user.email=tester@example.com"});
  const auto result = run_process(
      {arguments, {{"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"}}, folder}, hang_limit);
  if (result.exit_code != 0) throw Error(join(arguments, " ") + ": " + result.errors);
  return std::string(trim(result.output));
}

Command repool_command(const Lines& arguments) {
  Command command{{REPOOL_PROGRAM}};
  // The CI that runs these tests must not be taken for the one that a test describes.
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view entry = *variable;
    for (const char* prefix : {"GITHUB_", "GH_", "GITLAB_", "GITEA_", "FORGEJO_", "CI_"}) {
      if (entry.starts_with(prefix))
        command.environment[std::string(entry.substr(0, entry.find('=')))] = std::nullopt;
    }
  }
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

ProcessResult repool(const Lines& arguments) { return run_process(repool_command(arguments), hang_limit); }

std::size_t find_line(const std::string& text, const Naming& names) {
  const auto lines = split(text, '\n');
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (lines[index] == names) return index;
  }
  return std::string::npos;
}

bool has_line(const std::string& text, const Naming& names) {
  return find_line(text, names) != std::string::npos;
}

nlohmann::json wait_with(const nlohmann::json& waits, const std::string& reason) {
  const auto wait =
      std::find_if(waits.begin(), waits.end(), [&](const auto& one) { return one.at("reason") == reason; });
  REQUIRE_MESSAGE((wait != waits.end()), reason, " is not in ", waits.dump());
  return *wait;
}

std::string policy_text(const std::string& spec) {
  return fmt::format(
      "apiVersion: repool.dev/v1\nkind: RolloutPolicy\nmetadata: {{name: infra}}\nspec: {{{}}}\n", spec);
}

std::string manifest_text(const std::string& cluster, const std::vector<PoolText>& pools,
                          const std::string& policy, const ControlText& control) {
  const auto pool_line = [](const PoolText& pool) {
    return fmt::format(
        "      - {{name: {}, count: {}, image: {}, serverType: {}, providerSpec: {{name: cloud, region: "
        "fsn1}}, {}}}\n",
        pool.name, pool.count, pool.image, pool.server_type, pool.more);
  };
  auto definitions = pool_line(control.pool);
  Lines names;
  for (const auto& pool : pools) {
    definitions += pool_line(pool);
    names.push_back(pool.name);
  }
  return fmt::format(R"({}---
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {{name: infra}}
spec:
  providers:
    - {{name: cloud, providerType: hetzner, secretRef: {{name: token, namespace: infra}}}}
  nodePools:
    dynamic:
{}  kubernetes:
    clusters:
      - name: {}
        version: {}
        network: 192.0.2.0/24
        pools:
          control: [{}]
          compute: [{}]
)",
                     policy_text(policy), definitions, cluster, control.version, control.pool.name,
                     join(names, ", "));
}

const SandboxFolder& shared_sandbox() {
  static const SandboxFolder folder("a sandbox");
  static const auto started = repool({"sandbox", "up", folder.dir()});
  if (started.exit_code != 0) throw Error(started.errors);
  return folder;
}

Project::Project(std::string cluster) : cluster_(std::move(cluster)) {
  run_git(folder_.path(), {"init", "--bare", "--initial-branch=main", remote()});
  run_git(folder_.path(), {"init", "--initial-branch=main", "work"});
}

// Idle control planes would slow down the tests that follow.
Project::~Project() {
  try {
    const auto adapter = sandbox::open_machines(shared_sandbox().dir());
    for (const auto& machine : adapter->list(cluster_)) adapter->destroy(machine);
  } catch (const Error& error) {
    MESSAGE(std::string(error.what()));
  }
}

std::string Project::push(const std::vector<PoolText>& pools, const std::string& policy,
                          const ControlText& control) {
  return push_text(manifest_text(cluster_, pools, policy, control));
}

std::string Project::push_text(const std::string& manifest) {
  const auto work = folder_.write("work/cluster.yaml", manifest).parent_path();
  run_git(work, {"add", "."});
  run_git(work, {"commit", "--allow-empty", "-m", "Change the pools"});
  run_git(work, {"push", remote(), "main"});
  return run_git(work, {"rev-parse", "HEAD"});
}

std::string Project::git(const Lines& arguments) const { return run_git(remote(), arguments); }

Command Project::command(const Lines& arguments) const {
  auto command = repool_command(arguments);
  command.arguments.insert(command.arguments.end(),
                           {"--repo", remote(), "--sandbox", shared_sandbox().dir()});
  command.environment["REPOOL_CACHE_DIR"] = folder_.path() / "cache";
  return command;
}

ProcessResult Project::run(const Lines& arguments) const {
  return run_process(command(arguments), hang_limit);
}

std::string Project::reconcile() const {
  const auto result = run({"reconcile", "--timeout", "4m", "--detailed-exitcode"});
  INFO(result.errors, result.output);
  REQUIRE(result.exit_code == 0);
  return result.errors;
}

std::unique_ptr<Process> Project::reconcile_until(const Naming& names, const Lines& flags) const {
  Lines arguments{"reconcile"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  auto process = std::make_unique<Process>(command(arguments));
  eventually([&] { return has_line(process->errors(), names) || process->wait(0s); }, hang_limit);
  REQUIRE_MESSAGE(has_line(process->errors(), names), names, " is in no line of ", process->errors());
  return process;
}

nlohmann::json Project::waits_at(const Naming& names) const {
  const auto process = reconcile_until(names);
  process->signal(SIGTERM);
  REQUIRE(process->wait(1min).has_value());
  return status().at("waitingFor");
}

nlohmann::json Project::status() const {
  return checked_json(run({"status", "-o", "json"}).output, "status").at("clusters").at(0);
}

Lines Project::machines() const {
  Lines names;
  for (const auto& machine :
       nlohmann::json::parse(repool({"sandbox", "machines", shared_sandbox().dir(), "-o", "json"}).output)) {
    if (machine.at("cluster") == cluster_) names.push_back(machine.at("name"));
  }
  return names;
}

std::string Project::node(const std::string& pool, int ordinal) const {
  for (const auto& name : machines()) {
    if (name.starts_with(cluster_ + "-" + pool + "-") && name.ends_with("-" + std::to_string(ordinal)))
      return name;
  }
  throw Error(fmt::format("pool {} has no machine {}", pool, ordinal));
}

ClusterApi& Project::api() {
  if (!api_) api_ = std::make_unique<ClusterApi>(shared_sandbox(), cluster_);
  return *api_;
}

Lines Project::events(const std::string& node) {
  Lines reasons;
  const auto list = api().get("/api/v1/events?fieldSelector=source%3Drepool,involvedObject.name%3D" + node);
  for (const auto& event : list.at("items")) reasons.push_back(event.at("reason"));
  return reasons;
}

bool Project::comes_to_have_event(const std::string& node, const std::string& reason) {
  return eventually([&] { return std::ranges::count(events(node), reason) > 0; });
}

void Project::set_label(const std::string& node, const std::string& key, const nlohmann::json& value) {
  api().patch(node_path(node), {{"metadata", {{"labels", {{key, value}}}}}});
}

bool Project::is_cordoned(const std::string& node) {
  return api().get(node_path(node))["spec"].value("unschedulable", false);
}

}  // namespace repool::test
