#include "kube/addons/helm_program.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"

namespace repool::kube {
namespace {

std::string kubeconfig_for_helm(const Connection& connection, const std::optional<LoopbackForward>& forward) {
  const auto& transport = connection.transport;
  nlohmann::json cluster{{"server", connection.server},
                         {"certificate-authority-data", encode_base64(transport.ca_pem)}};
  if (forward) {
    cluster["server"] = fmt::format("https://127.0.0.1:{}", forward->port());
    cluster["tls-server-name"] = UrlParts(connection.server).rest;
  }
  const nlohmann::json user{{"token", connection.token},
                            {"client-certificate-data", encode_base64(transport.client_certificate_pem)},
                            {"client-key-data", encode_base64(transport.client_key_pem)}};
  nlohmann::json config{{"apiVersion", "v1"}, {"kind", "Config"}, {"current-context", "repool"}};
  config["clusters"].push_back({{"name", "repool"}, {"cluster", cluster}});
  config["users"].push_back({{"name", "repool"}, {"user", user}});
  config["contexts"].push_back(
      {{"name", "repool"}, {"context", {{"cluster", "repool"}, {"user", "repool"}}}});
  return config.dump();
}

// The user's registry logins stay. What could lead to another cluster, or to another store of releases, goes.
decltype(Command::environment) helm_environment(const std::filesystem::path& folder) {
  decltype(Command::environment) changes{{"HELM_CACHE_HOME", folder / "cache"},
                                         {"HELM_REPOSITORY_CONFIG", folder / "repositories.yaml"},
                                         {"KUBECACHEDIR", folder / "cache"},
                                         {"HELM_DRIVER", "secret"},
                                         {"HELM_DEBUG", std::nullopt}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("HELM_KUBE"))
      changes.emplace(variable.substr(0, variable.find('=')), std::nullopt);
  }
  return changes;
}

// Warnings and log lines come before it.
std::string error_in_transcript(const std::string& transcript) {
  auto text = "\n" + transcript;
  if (const auto start = text.find("\nError: "); start != std::string::npos) text.erase(0, start + 8);
  std::vector<std::string> lines;
  for (const auto& line : split(text, '\n')) {
    if (!trim(line).empty() && !line.starts_with("Use --debug")) lines.emplace_back(trim(line));
  }
  return "helm: " + (lines.empty() ? "it failed, and gave no reason" : join(lines, " "));
}

}  // namespace

HelmProgram::HelmProgram(const AddonAttempt& attempt, const Connection& connection)
    : attempt_(attempt),
      is_helm_3_(run_process({{"helm", "version", "--short"}}, 1min).output.starts_with("v3.")) {
  if (!connection.transport.unix_socket.empty()) forward_.emplace(connection.transport.unix_socket);
  kubeconfig_.emplace(kubeconfig_for_helm(connection, forward_));
}

Command HelmProgram::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "helm");
  arguments.insert(arguments.end(),
                   {"--kubeconfig=" + kubeconfig_->path(), "--namespace=" + attempt_.addon().ns});
  return {std::move(arguments), helm_environment(folder_.path()), folder_.path()};
}

std::string HelmProgram::manifest(int revision) const {
  auto result = run_process(
      command({"get", "manifest", attempt_.addon().name, fmt::format("--revision={}", revision)}), 1min);
  if (result.exit_code != 0) throw Error(error_in_transcript(result.errors));
  return std::move(result.output);
}

std::string HelmProgram::run(std::vector<std::string> arguments) const {
  const Addon& addon = attempt_.addon();
  attempt_.require_go_on();
  log::debug(fmt::format("helm {}, for add-on {}", arguments.front(), addon.name));
  // With a server-side apply, one `kubectl scale` would make every upgrade and rollback a conflict.
  if (!is_helm_3_ && arguments.front() != "uninstall") arguments.emplace_back("--server-side=false");
  arguments.push_back("--timeout=" + format_duration(addon.timeout));
  if (!attempt_.request.runs_hooks) arguments.emplace_back("--no-hooks");
  const MemoryFile transcript;
  auto helm = command(std::move(arguments));
  helm.log_file = transcript.path();
  Process process(helm);
  // Helm's timeout holds for each wait and hook, and not for a download.
  const auto limit = 3 * addon.timeout + 2min;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (std::chrono::steady_clock::now() < deadline) {
    if (const auto exit_code = process.wait(100ms))
      return *exit_code == 0 ? "" : error_in_transcript(read_file(transcript.path()));
    attempt_.require_go_on();
  }
  return "helm did not end within " + format_duration(limit);
}

}  // namespace repool::kube
