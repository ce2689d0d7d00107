#include "kube/kubeconfig/exec_plugin.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/process/process.hpp"

namespace repool::kube {
namespace {

constexpr std::size_t largest_plugin_output = std::size_t{1024} * 1024;

std::string plugin_failure(const ExecPlugin& plugin, std::string_view what, std::string_view errors = {}) {
  constexpr std::size_t longest = 600;
  auto said = log::redact(trim(errors));
  if (said.size() > longest) said = "..." + said.substr(said.size() - longest);
  return printable(fmt::format("cannot log in: the kubeconfig's exec plugin {} {}{}{}",
                               plugin.arguments.at(0), what, said.empty() ? "" : ": ", said));
}

Command plugin_command(const ExecPlugin& plugin) {
  nlohmann::json info{
      {"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
  if (!plugin.cluster_json.empty()) info["spec"]["cluster"] = parse_or_null(plugin.cluster_json);
  Command command{.arguments = plugin.arguments};
  command.environment.insert(plugin.environment.begin(), plugin.environment.end());
  command.environment["KUBERNETES_EXEC_INFO"] = to_json_text(info);
  return command;
}

// Adds what comes within `limit`. False if nothing did.
bool read_some_output(Process& process, std::string& output, Duration limit) {
  std::array<char, 4096> buffer{};
  try {
    const auto length = process.read(buffer.data(), buffer.size(), limit);
    output.append(buffer.data(), length);
    return length > 0;
  } catch (const Unavailable&) {
    return false;
  }
}

std::string plugin_output(const ExecPlugin& plugin, Duration limit, const std::stop_token& stop) {
  if (!find_program(plugin.arguments.at(0))) {
    throw Error(plugin_failure(plugin, "is not installed, or is not executable", plugin.install_hint));
  }
  Process process(plugin_command(plugin));
  process.close_input();
  // It is waited for in slices, so that a stop is noticed.
  constexpr Duration slice = 50ms;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::string output;
  std::optional<int> exit_code;
  while (true) {
    // Its exit is the end, since a daemon that it started may keep stdout open.
    if (!read_some_output(process, output, slice)) {
      if (exit_code) break;
      exit_code = process.wait(slice);
    }
    if (output.size() > largest_plugin_output) throw Error(plugin_failure(plugin, "printed more than 1 MiB"));
    if (stop.stop_requested()) throw Unavailable(plugin_failure(plugin, "was stopped"));
    if (std::chrono::steady_clock::now() > deadline) {
      throw Unavailable(
          plugin_failure(plugin, "did not finish in " + format_duration(limit), process.errors()));
    }
  }
  if (*exit_code != 0) {
    throw Error(plugin_failure(plugin, fmt::format("ended with exit code {}", *exit_code), process.errors()));
  }
  return output;
}

}  // namespace

ExecCredential run_exec_plugin(const ExecPlugin& plugin, Duration limit, const std::stop_token& stop) {
  const auto answer = parse_or_null(plugin_output(plugin, limit, stop));
  const auto expiry = text_at(answer, {"status", "expirationTimestamp"});
  ExecCredential credential{.token = text_at(answer, {"status", "token"}),
                            .certificate_pem = text_at(answer, {"status", "clientCertificateData"}),
                            .key_pem = text_at(answer, {"status", "clientKeyData"}),
                            .expires = parse_time(expiry)};
  log::add_secret(credential.token);
  log::add_secret(credential.key_pem);
  const auto require = [&](bool holds, const std::string& otherwise) {
    if (!holds) throw Error(plugin_failure(plugin, otherwise));
  };
  require(text_at(answer, {"kind"}) == "ExecCredential", "did not print an ExecCredential as JSON");
  require(text_at(answer, {"apiVersion"}) == plugin.api_version,
          "did not answer in " + plugin.api_version + "; update the plugin, or the kubeconfig's apiVersion");
  require(credential.certificate_pem.empty() == credential.key_pem.empty(),
          "gave only one of a client certificate and its key");
  require(!credential.token.empty() || !credential.key_pem.empty(),
          "gave no token and no client certificate");
  require(expiry.empty() || credential.expires, "gave an expirationTimestamp that is not an RFC 3339 time");
  return credential;
}

}  // namespace repool::kube
