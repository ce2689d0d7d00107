// The supervisor, as other processes see it. May be used from several threads.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <stop_token>
#include <vector>

#include "sandbox/store/folder.hpp"
#include "sandbox/store/serialization.hpp"

namespace repool::sandbox {

// Each call is the SupervisorState's of the same name, or one of fake_host.hpp. It stays with the sandbox
// that the folder held at first.
class SupervisorClient {
 public:
  // Throws unless the sandbox is up.
  explicit SupervisorClient(const std::filesystem::path& dir, std::stop_token stop = {});

  std::vector<Machine> list() const;
  std::vector<MachineRecord> list(const std::string& cluster) const;
  Machine create(const MachineIdentity& identity, const MachineSpec& spec) const;
  void power_off(const Machine& machine) const;
  void destroy(const Machine& machine) const;
  bool power_cycle(const Machine& machine) const;
  void prepare(const Machine& machine) const;
  void initialise(const Machine& machine, const Target& target) const;
  void join(const Machine& machine, const Target& target, const NodeMetadata& metadata) const;
  void update_mesh(const std::string& cluster) const;
  void upgrade(const Machine& machine, const Target& target) const;
  void renew_certificates(const Machine& machine) const;
  void reboot(const Machine& machine, const std::string& token) const;
  void request_reboot(const Machine& machine) const;
  void restart_kubelet(const Machine& machine) const;
  void back_up(const Machine& machine, const std::string& occasion) const;
  void withdraw(const Machine& machine) const;
  void reinstate(const Machine& machine) const;
  std::vector<etcd::Peer> peers(const std::string& cluster) const;
  std::optional<Access> access(const std::string& cluster) const;
  void await_all() const;
  std::vector<std::string> clusters() const;

 private:
  nlohmann::json ask(const nlohmann::json& request, Duration limit, Duration after_stop) const;
  // Waits for one of the host duties.
  void order(const char* duty, const Machine& machine, const nlohmann::json& details) const;

  std::filesystem::path dir_;  // As the user wrote it.
  Folder folder_;
  std::stop_token stop_;
};

}  // namespace repool::sandbox
