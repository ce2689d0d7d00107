// The process of one etcd member. Its peers and the API server reach it by sockets in the cluster's folder,
// whose addresses nobody else can take or use. Its API is also on a TCP port, which asks for a certificate.
#pragma once

#include "sandbox/control_plane/component.hpp"
#include "sandbox/store/serialization.hpp"

namespace repool::sandbox {

// In the cluster's folder: a symbolic link to the socket of the member that the API server is to use.
inline constexpr const char* etcd_link = "etcd.sock";

void make_etcd_credentials(const std::filesystem::path& folder);
http::Options read_etcd_credentials(const std::filesystem::path& folder);
std::string peer_url_of(const Machine& machine);

class MemberProcess {
 public:
  MemberProcess(const Runtime& runtime, const std::filesystem::path& folder, const MachineRecord& record);

  Component& process() { return process_; }
  void start();
  // Where its API is. It may move with each start.
  std::string url() const;
  // Points `etcd_link` at it, in one step.
  void take_link() const;
  // Kills it, and deletes its sockets.
  void clear();

  // Holds each member's data, under its key.
  static std::filesystem::path data_folder(const std::filesystem::path& folder) { return folder / "members"; }

 private:
  std::string client_socket() const;

  const Runtime& runtime_;
  std::filesystem::path folder_;
  MachineRecord record_;
  Component process_;
  int port_ = 0;
};

}  // namespace repool::sandbox
