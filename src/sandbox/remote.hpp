// The supervisor, as other processes see it. May be used from several threads.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <stop_token>
#include <vector>

#include "model/version.hpp"
#include "sandbox/folder.hpp"
#include "sandbox/records.hpp"

namespace repool::sandbox {

// Each call is the Site's of the same name. It stays with the sandbox that the folder held at first.
class Remote {
 public:
  // Throws unless the sandbox is up.
  explicit Remote(const std::filesystem::path& dir, std::stop_token stop = {});

  std::vector<Machine> list() const;
  Machine create(const MachineIdentity& identity, const MachineSpec& spec) const;
  void power_off(const Machine& machine) const;
  void destroy(const Machine& machine) const;
  void initialise(const Machine& machine) const;
  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) const;
  std::optional<Access> access(const std::string& cluster) const;
  void await_all() const;
  std::vector<std::string> clusters() const;

 private:
  nlohmann::json ask(const nlohmann::json& request, Duration limit, Duration after_stop) const;

  std::filesystem::path dir_;  // As the user wrote it.
  Folder folder_;
  std::stop_token stop_;
};

}  // namespace repool::sandbox
