#include "sandbox/control_plane/etcd_process.hpp"

#include "model/text.hpp"
#include "sandbox/control_plane/certificates.hpp"
#include "sandbox/store/loopback.hpp"
#include "support/process/process.hpp"

namespace repool::sandbox {
namespace {

// Before 3.4.16 the flag is unknown, or it also holds back writes, which a killed member then loses.
bool can_skip_fsync(const std::filesystem::path& etcd) {
  const auto output = run_process({.arguments = {etcd, "--version"}}, 1min).output;
  const auto words = split(output.substr(0, output.find('\n')), ' ');  // "etcd Version: 3.4.16"
  return !words.empty() && parse_version(words.back()) >= Version{3, 4, 16};
}

// etcd wants HOST:PORT even of a socket, and takes that for a file in its working directory.
std::string peer_socket_of(const Machine& machine) { return "peer-" + machine.id.substr(0, 16) + ":0"; }

}  // namespace

void make_etcd_credentials(const std::filesystem::path& folder) {
  const auto authority = make_authority("repool-sandbox-etcd-ca");
  write_file(folder / "etcd-ca.crt", authority.certificate);
  for (const std::string name : {"etcd-member", "etcd-client"}) {
    const auto credential = issue_certificate(authority, name);
    write_file(folder / (name + ".crt"), credential.certificate);
    write_file(folder / (name + ".key"), credential.key);
  }
}

http::Options read_etcd_credentials(const std::filesystem::path& folder) {
  return {.ca_pem = read_file(folder / "etcd-ca.crt"),
          .client_certificate_pem = read_file(folder / "etcd-client.crt"),
          .client_key_pem = read_file(folder / "etcd-client.key")};
}

std::string peer_url_of(const Machine& machine) { return "unix://" + peer_socket_of(machine); }

MemberProcess::MemberProcess(const Runtime& runtime, const std::filesystem::path& folder,
                             const MachineRecord& record)
    : runtime_(runtime),
      folder_(folder),
      record_(record),
      process_(runtime, runtime.binaries.etcd, folder, '-' + http::escape(record.machine.identity.name)) {}

void MemberProcess::start() {
  clear();  // etcd does not take over a socket that it left behind.
  port_ = free_port(port_);
  const auto& installed = record_.installed;
  std::vector<std::string> arguments{
      "--name=" + record_.machine.identity.name,
      "--data-dir=" + (data_folder("") / installed.member_key).string(),
      "--logger=zap",
      "--log-level=warn",
      // Half of etcd's defaults. With the pre-vote, a member that was starved of CPU unseats no leader.
      "--heartbeat-interval=50",
      "--election-timeout=500",
      "--pre-vote",
      "--listen-client-urls=" + url() + ",unix://" + client_socket(),
      "--advertise-client-urls=" + url(),
      "--client-cert-auth",
      "--trusted-ca-file=etcd-ca.crt",
      "--cert-file=etcd-member.crt",
      "--key-file=etcd-member.key",
      "--listen-peer-urls=" + peer_url_of(record_.machine),
      "--initial-advertise-peer-urls=" + peer_url_of(record_.machine),
      "--initial-cluster=" + installed.initial_cluster,
      installed.founder ? "--initial-cluster-state=new" : "--initial-cluster-state=existing",
  };
  static const bool skip_fsync = can_skip_fsync(runtime_.binaries.etcd);
  if (skip_fsync) arguments.emplace_back("--unsafe-no-fsync");
  std::vector<std::string> variables;
#ifdef __aarch64__
  variables.emplace_back("ETCD_UNSUPPORTED_ARCH=arm64");  // 3.4 does not start there without it.
#endif
  process_.start(std::move(arguments), std::move(variables));
}

std::string MemberProcess::url() const { return loopback_url(port_); }

void MemberProcess::take_link() const {
  const auto draft = (folder_ / etcd_link) += ".new";
  std::filesystem::remove(draft);
  std::filesystem::create_symlink(client_socket(), draft);
  std::filesystem::rename(draft, folder_ / etcd_link);
}

void MemberProcess::clear() {
  process_.kill();
  std::filesystem::remove(folder_ / client_socket());
  std::filesystem::remove(folder_ / peer_socket_of(record_.machine));
}

std::string MemberProcess::client_socket() const { return "client-" + record_.installed.member_key + ":0"; }

}  // namespace repool::sandbox
