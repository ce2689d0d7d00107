#include "kube/kubeconfig/kubeconfig.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/kubeconfig/file.hpp"
#include "kube/kubeconfig/login.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

constexpr std::size_t largest_pem_file = std::size_t{4} * 1024 * 1024;

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// From KEY-data, else from the file that KEY names.
std::string read_pem(const ConfigSection& section, const std::string& key) {
  const auto data = section.text(key + "-data");
  if (data.empty() && section.text(key).empty()) return "";
  std::string pem;
  if (!data.empty()) {
    pem = decode_base64(data).value_or("");
    if (!holds(pem, "-----BEGIN ")) {
      section.refuse(key +
                     "-data is not PEM in Base64; if this file is from `kubectl config view`, add --raw");
    }
    return pem;
  }
  // The error below would quote it as a file's name.
  if (holds(section.text(key), "-----BEGIN ") || section.text(key).starts_with("LS0tLS1CRUdJTi")) {
    section.refuse(fmt::format("{0} must name a file; put its content, in Base64, in {0}-data", key));
  }
  try {
    pem = read_file(section.path(key), largest_pem_file);
  } catch (const Error& error) {
    section.refuse(key + ": " + error.what());
  }
  if (!holds(pem, "-----BEGIN "))
    section.refuse(fmt::format("{}: {} is not PEM", key, section.path(key).string()));
  return pem;
}

std::string read_server(const ConfigSection& cluster) {
  std::string server(trim(cluster.text("server")));
  if (server.empty()) cluster.refuse("it has no server");
  if (!UrlParts(server).scheme) server.insert(0, "https://");
  if (!is_https(server) && !server.starts_with("http://")) cluster.refuse("server must be an https:// URL");
  if (UrlParts(server).login) {
    cluster.refuse("server may not hold a login; put that in the user's entry");
  }
  return server.substr(0, server.find_first_of("?#"));
}

std::string read_proxy(const ConfigSection& cluster) {
  auto proxy = cluster.text("proxy-url");
  if (proxy.empty()) return proxy;
  const UrlParts parts(proxy);
  if (!parts.is_web() && parts.scheme != "socks5") {
    cluster.refuse("proxy-url must begin with http://, https:// or socks5://");
  }
  const auto colon = proxy.find(':', parts.scheme->size() + 1);
  if (const auto at = proxy.rfind('@'); at != std::string::npos && colon < at) {
    log::add_secret(proxy.substr(colon + 1, at - colon - 1));
  }
  // kubectl lets a SOCKS proxy resolve the name, which libcurl spells socks5h.
  if (parts.scheme == "socks5") proxy.insert(parts.scheme->size(), "h");
  return proxy;
}

Connection connection_to(const ConfigSection& cluster) {
  if (cluster.flag("insecure-skip-tls-verify")) {
    cluster.refuse(
        "insecure-skip-tls-verify is refused, since anyone on the way could then pose as the cluster. Remove "
        "it and set certificate-authority to the cluster's CA file (/etc/kubernetes/pki/ca.crt on a kubeadm "
        "control node); if the certificate is for another name than the server's, also set tls-server-name");
  }
  return {.server = read_server(cluster),
          .transport = {.ca_pem = read_pem(cluster, "certificate-authority"),
                        .server_name = cluster.text("tls-server-name"),
                        .proxy = read_proxy(cluster)}};
}

std::string cluster_info_for_plugin(const ConfigSection& cluster, const Connection& connection) {
  nlohmann::json info{{"server", connection.server}};
  if (const auto& ca = connection.transport.ca_pem; !ca.empty()) {
    info["certificate-authority-data"] = encode_base64(ca);
  }
  for (const auto* key : {"tls-server-name", "proxy-url"}) {
    if (!cluster.text(key).empty()) info[key] = cluster.text(key);
  }
  for (const auto& extension : cluster.sections("extensions")) {
    if (extension.text("name") == "client.authentication.k8s.io/exec") {
      info["config"] = value_at(extension.json(), {"extension"});
    }
  }
  return to_json_text(info);
}

ExecPlugin read_exec(const ConfigSection& exec) {
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .arguments = exec.texts("args"),
                    .install_hint = exec.text("installHint")};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    exec.refuse(
        "exec.apiVersion must be client.authentication.k8s.io/v1 or client.authentication.k8s.io/v1beta1; "
        "have a current version of your cloud's tool write the kubeconfig again");
  }
  if (exec.text("interactiveMode") == "Always") {
    exec.refuse(
        "exec.interactiveMode is Always, but plugins get no terminal; log in first, and set IfAvailable");
  }
  const auto command = exec.text("command");
  if (command.empty()) exec.refuse("exec has no command");
  plugin.arguments.insert(plugin.arguments.begin(),
                          holds(command, "/") ? exec.path("command").string() : command);
  for (const auto& variable : exec.sections("env")) {
    const auto name = variable.text("name");
    if (name.empty() || holds(name, "=")) exec.refuse("each item of exec.env needs a name, with no = in it");
    plugin.environment[name] = variable.text("value");
    if (holds(name, "SECRET") || holds(name, "PASSWORD") || name.ends_with("TOKEN") ||
        name.ends_with("KEY")) {
      log::add_secret(variable.text("value"));
    }
  }
  return plugin;
}

std::vector<std::string> read_impersonation(const ConfigSection& user) {
  std::vector<std::string> headers;
  const auto add = [&](const std::string& what, const std::string& value) {
    // A blank header would be left out, and the call would run with the user's own rights.
    if (trim(value).empty()) user.refuse("a name to impersonate is blank");
    headers.push_back(fmt::format("Impersonate-{}: {}", what, value));
  };
  if (!user.text("as").empty()) add("User", user.text("as"));
  if (!user.text("as-uid").empty()) add("Uid", user.text("as-uid"));
  for (const auto& group : user.texts("as-groups")) add("Group", group);
  const auto extra = user.section("as-user-extra");
  for (const auto& key : extra.keys()) {
    for (const auto& value : extra.texts(key)) add("Extra-" + http::escape(key), value);
  }
  if (!headers.empty() && user.text("as").empty()) {
    user.refuse("as-groups, as-uid and as-user-extra need a user to impersonate; set `as`");
  }
  return headers;
}

void add_login(const ConfigSection& user, const ConfigSection& cluster, Connection& connection) {
  if (user.has("auth-provider")) {
    user.refuse(
        "auth-provider is not supported; use an exec plugin instead: gke-gcloud-auth-plugin for gcp, "
        "kubelogin for azure, or kubectl oidc-login for oidc");
  }
  connection.token = trim(user.text("token"));
  connection.token_file = user.path("tokenFile");
  if (!user.text("username").empty())
    connection.basic_login = user.text("username") + ":" + user.text("password");
  for (const auto* key : {"token", "password", "client-key-data"}) log::add_secret(trim(user.text(key)));

  auto& transport = connection.transport;
  transport.client_certificate_pem = read_pem(user, "client-certificate");
  transport.client_key_pem = read_pem(user, "client-key");
  log::add_secret(transport.client_key_pem);
  if (transport.client_certificate_pem.empty() != transport.client_key_pem.empty()) {
    user.refuse("client-certificate and client-key go together, and one is missing");
  }
  if (user.has("exec") && transport.client_key_pem.empty()) {
    const auto exec = user.section("exec");
    connection.exec = read_exec(exec);
    if (exec.flag("provideClusterInfo")) {
      connection.exec->cluster_json = cluster_info_for_plugin(cluster, connection);
    }
  }
  connection.impersonation = read_impersonation(user);
}

std::string names_in(const ConfigSections& sections) {
  std::vector<std::string> names;
  for (const auto& entry : sections) names.push_back(entry.first);
  return names.empty() ? "none" : list_some(names, 10);
}

const ConfigSection& named_by(const ConfigSection& context, const std::string& kind,
                              const ConfigSections& known) {
  const auto found = known.find(context.text(kind));
  if (found == known.end()) {
    context.refuse(
        fmt::format("there is no {0} \"{1}\" ({0}s: {2})", kind, context.text(kind), names_in(known)));
  }
  return found->second;
}

Connection from_files(const std::vector<std::filesystem::path>& files, const std::string& chosen) {
  const auto config = read_kubeconfigs(files);
  const auto name = chosen.empty() ? config.current_context : chosen;
  const auto context = config.contexts.find(name);
  if (context == config.contexts.end()) {
    throw Error(printable(fmt::format("{}: there is no {}; choose one with --context (contexts: {})",
                                      join({files.begin(), files.end()}, ", "),
                                      name.empty() ? "current-context" : "context \"" + name + "\"",
                                      names_in(config.contexts))));
  }
  const auto& cluster = named_by(context->second, "cluster", config.clusters);
  auto connection = connection_to(cluster);
  if (!context->second.text("user").empty()) {
    add_login(named_by(context->second, "user", config.users), cluster, connection);
  }
  return connection;
}

std::optional<Connection> from_service_account(const std::filesystem::path& folder) {
  const auto host = environment("KUBERNETES_SERVICE_HOST");
  const auto port = environment("KUBERNETES_SERVICE_PORT");
  if (!host || !port) return std::nullopt;
  try {
    return Connection{
        .server = fmt::format("https://{}:{}", holds(*host, ":") ? "[" + *host + "]" : *host, *port),
        .transport = {.ca_pem = read_file(folder / "ca.crt", largest_pem_file)},
        .token = read_token_file(folder / "token"),
        .token_file = folder / "token"};
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}; give --kubeconfig, or set automountServiceAccountToken on the pod", error.what()));
  }
}

// A file that is there but cannot be read is not missing: passing over it could choose another cluster.
bool is_missing_file(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::status(file, ignored).type() == std::filesystem::file_type::not_found;
}

}  // namespace

Connection load_kubeconfig(const KubeconfigChoice& choice) {
  if (!choice.file.empty()) return from_files({choice.file}, choice.context);
  if (const auto list = environment("KUBECONFIG")) {
    std::vector<std::filesystem::path> files;
    for (const auto& entry : split(*list, ':')) {
      const std::filesystem::path file(entry);
      if (!is_missing_file(file) && std::ranges::count(files, file) == 0) files.push_back(file);
    }
    // The value is not shown: CI jobs are often given a kubeconfig's content in this variable by mistake.
    if (files.empty())
      throw Error("KUBECONFIG names no file that exists; it must be paths, separated by colons");
    return from_files(files, choice.context);
  }
  if (const auto home = environment("HOME")) {
    const auto file = std::filesystem::path(*home) / ".kube/config";
    if (!is_missing_file(file)) return from_files({file}, choice.context);
  }
  if (choice.context.empty()) {
    if (auto connection = from_service_account(choice.service_account)) return std::move(*connection);
  }
  throw Error("found no kubeconfig; give --kubeconfig, set KUBECONFIG, or put one at ~/.kube/config");
}

}  // namespace repool::kube
