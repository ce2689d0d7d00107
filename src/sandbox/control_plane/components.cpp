#include "sandbox/control_plane/components.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sandbox/control_plane/certificates.hpp"
#include "sandbox/control_plane/etcd_process.hpp"
#include "sandbox/store/folder.hpp"
#include "sandbox/store/loopback.hpp"
#include "sandbox/store/serialization.hpp"

namespace repool::sandbox {
namespace {

constexpr const char* access_file = "cluster.json";

// With the default of 20 to 50 calls a second, these two would set the pace of every rollout.
std::vector<std::string> controller_arguments(std::vector<std::string> own = {}) {
  own.insert(own.end(), {"--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0",
                         "--kube-api-qps=2000", "--kube-api-burst=4000"});
  return own;
}

}  // namespace

std::filesystem::path create_cluster_folder(const std::filesystem::path& parent, const std::string& cluster) {
  auto folder = parent / http::escape(cluster);
  if (cluster.empty() || cluster.starts_with('.')) {
    throw Error(fmt::format("\"{}\" is not the name of a cluster", cluster));
  }
  remove_tree(folder);
  make_private_folder(folder);
  make_etcd_credentials(folder);
  const auto authority = make_authority("repool-sandbox-ca");
  const auto serving = issue_certificate(authority, "kube-apiserver");
  const Access access{.cluster = cluster, .authority = authority.certificate, .token = random_hex(24)};
  write_file(folder / "ca.crt", authority.certificate);
  write_file(folder / "api.crt", serving.certificate);
  write_file(folder / "api.key", serving.key);
  write_file(folder / "service-account.key", make_private_key());
  write_file(folder / "tokens.csv", access.token + ",admin,admin,system:masters\n");
  write_file(folder / access_file, encode(access).dump());
  return folder;
}

std::optional<Access> read_access(const std::filesystem::path& folder) {
  if (!std::filesystem::exists(folder / access_file)) return std::nullopt;
  return decode_access(read_record(folder / access_file));
}

Components::Components(const Runtime& runtime, std::filesystem::path folder, Access access)
    : folder_(std::move(folder)),
      api_{.access = std::move(access)},
      api_server_(runtime, runtime.binaries.api_server, folder_),
      scheduler_(runtime, runtime.binaries.scheduler, folder_),
      controller_manager_(runtime, runtime.binaries.controller_manager, folder_) {}

Api Components::start(const std::stop_token& stop) {
  deadline_ = Steady::now() + start_limit;
  if (!api_server_.running()) start_api_server();
  await(api_server_, stop, [&] { return answers("/readyz", stop); });

  start_controllers();
  await(controller_manager_, stop,
        [&] { return answers("/api/v1/namespaces/default/serviceaccounts/default", stop); });
  return api_;
}

void Components::require_running() {
  for (auto* component : in_order_) component->require_running();
}

void Components::kill() {
  for (auto* component : in_order_) component->kill();
}

void Components::start_api_server() {
  // They may have to be told of another port, and would in any case be slow to find the server again.
  scheduler_.kill();
  controller_manager_.kill();
  api_.access.port = free_port(api_.access.port);
  write_file(folder_ / access_file, encode(api_.access).dump());
  write_file(folder_ / "kubeconfig", kubeconfig_of(api_.access));
  // So that the server's logs tell the stand-in kubelets from the reconciler.
  api_.client = std::make_shared<kube::Client>(connection_of(api_.access), kube::Limits(), "repool-sandbox");

  api_server_.start({
      fmt::format("--etcd-servers=unix://{}", etcd_link),
      fmt::format("--secure-port={}", api_.access.port),
      "--bind-address=127.0.0.1",
      // Without these two it needs a default route, and refuses to advertise loopback.
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      "--tls-cert-file=api.crt",
      "--tls-private-key-file=api.key",
      "--cert-dir=.",
      "--token-auth-file=tokens.csv",
      "--anonymous-auth=false",
      "--authorization-mode=RBAC",
      "--service-account-issuer=https://sandbox.invalid",
      "--service-account-key-file=service-account.key",
      "--service-account-signing-key-file=service-account.key",
      "--service-cluster-ip-range=10.96.0.0/16",
      "--allow-privileged=true",
      "--enable-priority-and-fairness=false",
      "--profiling=false",
  });
}

void Components::start_controllers() {
  if (!controller_manager_.running()) {
    controller_manager_.start(
        controller_arguments({"--service-account-private-key-file=service-account.key",
                              "--root-ca-file=ca.crt", "--flex-volume-plugin-dir=flex-volumes"}));
  }
  if (!scheduler_.running()) scheduler_.start(controller_arguments());
}

bool Components::answers(const std::string& path, const std::stop_token& stop) const {
  try {
    return api_.client->send({.path = path, .retry = false, .stop = stop}).status == 200;
  } catch (const Error&) {
    return false;  // Even a bad certificate may pass: someone else may have taken the port.
  }
}

void Components::await(Component& awaited, const std::stop_token& stop,
                       const std::function<bool()>& condition) {
  const bool met = poll_until(std::chrono::ceil<Duration>(deadline_ - Steady::now()), [&] {
    if (stop.stop_requested()) throw Unavailable("the control plane is stopping");
    for (auto* component : in_order_) {
      component->require_running();
      if (component == &awaited) break;
    }
    return condition();
  });
  if (met) return;
  awaited.kill();
  throw Unavailable(
      fmt::format("not ready after {}; {}", format_duration(start_limit), quote_log(awaited.log_file())));
}

}  // namespace repool::sandbox
