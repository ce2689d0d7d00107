#include "sandbox/etcd.hpp"

#include "model/text.hpp"
#include "model/version.hpp"
#include "sandbox/certificates.hpp"
#include "sandbox/loopback.hpp"
#include "support/process.hpp"

namespace repool::sandbox {
namespace {

// Before 3.4.16 the flag is unknown, or it also holds back writes, which a killed member then loses.
bool can_skip_fsync(const std::filesystem::path& etcd) {
  const auto output = run_process({.arguments = {etcd, "--version"}}, 1min).output;
  const auto words = split(output.substr(0, output.find('\n')), ' ');  // "etcd Version: 3.4.16"
  return !words.empty() && parse_version(words.back()) >= Version{3, 4, 16};
}

}  // namespace

void Etcd::create(const std::filesystem::path& folder) {
  const auto authority = make_authority("repool-sandbox-etcd-ca");
  write_file(folder / "etcd-ca.crt", authority.certificate);
  for (const std::string name : {"etcd-member", "etcd-client"}) {
    const auto credential = issue_certificate(authority, name);
    write_file(folder / (name + ".crt"), credential.certificate);
    write_file(folder / (name + ".key"), credential.key);
  }
}

Etcd::Etcd(const Runtime& runtime, const std::filesystem::path& folder)
    : runtime_(runtime), process_(runtime, runtime.binaries.etcd, folder) {}

bool Etcd::start() {
  const int before = std::exchange(client_port_, free_port(client_port_));
  peer_port_ = free_port(peer_port_);
  std::vector<std::string> arguments{
      "--name=sandbox",
      "--data-dir=etcd",
      "--logger=zap",
      "--log-level=warn",
      "--listen-client-urls=" + loopback_url(client_port_),
      "--advertise-client-urls=" + loopback_url(client_port_),
      "--client-cert-auth",
      "--trusted-ca-file=etcd-ca.crt",
      "--cert-file=etcd-member.crt",
      "--key-file=etcd-member.key",
      "--listen-peer-urls=" + loopback_url(peer_port_),
      "--initial-advertise-peer-urls=" + loopback_url(peer_port_),
      "--initial-cluster=sandbox=" + loopback_url(peer_port_),
      "--peer-client-cert-auth",
      "--peer-trusted-ca-file=etcd-ca.crt",
      "--peer-cert-file=etcd-member.crt",
      "--peer-key-file=etcd-member.key",
  };
  if (can_skip_fsync(runtime_.binaries.etcd)) arguments.emplace_back("--unsafe-no-fsync");
  std::vector<std::string> variables;
#ifdef __aarch64__
  variables.emplace_back("ETCD_UNSUPPORTED_ARCH=arm64");  // 3.4 does not start there without it.
#endif
  process_.start(std::move(arguments), std::move(variables));
  return client_port_ != before;
}

bool Etcd::listening() const { return is_listening(client_port_); }

std::vector<std::string> Etcd::api_server_arguments() const {
  return {"--etcd-servers=" + loopback_url(client_port_), "--etcd-cafile=etcd-ca.crt",
          "--etcd-certfile=etcd-client.crt", "--etcd-keyfile=etcd-client.key"};
}

}  // namespace repool::sandbox
