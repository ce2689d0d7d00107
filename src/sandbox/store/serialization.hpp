// The JSON forms in which the sandbox stores its state and talks to its supervisor.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <optional>
#include <set>

#include "etcd/client.hpp"
#include "model/host.hpp"
#include "model/machine.hpp"
#include "model/node_metadata.hpp"
#include "model/version.hpp"
#include "sandbox/store/access.hpp"

namespace repool::sandbox {

// What has been done to a stand-in machine.
struct Installation {
  bool prepared = false;
  bool set_up = false;
  bool mesh_outdated = false;
  bool withdrawn = false;
  bool booting = false;    // Its Node is not Ready,
  bool down = false;       // and now it does not answer either.
  bool annotated = false;  // Its Node had the annotation for "unreachable" when last seen.
  bool hung = false;
  // The annotations of faults that a restart has ended, until they are off its Node.
  std::set<std::string> ended_faults;
  DataDisk data_disk = DataDisk::Unknown;
  std::optional<Version> version;
  std::string settings;
  std::string reboot_token;
  std::string boot_id;
  std::optional<Time> certificates_expire;
  // Both are empty unless it has been given an etcd member. The key is new for each one that it is given.
  std::string member_key;
  std::string initial_cluster;
  bool founder = false;  // Its member began the cluster.
  StringMap network;
  bool operator==(const Installation&) const = default;
};

// A stand-in machine.
struct MachineRecord {
  Machine machine;
  // All of the spec that a stand-in shows.
  std::string server_type;
  std::string image;
  int cpu_count = 0;
  int memory_gb = 0;
  Installation installed;
  bool unreachable = false;
  bool busy = false;

  bool is_cut_off() const { return unreachable || installed.hung; }
  bool answers() const { return machine.running && !is_cut_off() && !installed.down; }
  bool is_broken() const { return server_type.starts_with("broken"); }
  bool crashes_pods() const { return server_type.starts_with("crashing"); }
};

// What a machine is to be brought to.
struct Target {
  Version version;
  std::string settings;
  std::string reboot_token;
  StringMap network;
};

nlohmann::json encode(const MachineRecord& record);
nlohmann::json encode(const NodeMetadata& metadata);
nlohmann::json encode(const Target& target);
nlohmann::json encode(const Access& access);
nlohmann::json encode(const std::vector<etcd::Peer>& peers);
MachineRecord decode_machine(const nlohmann::json& record);
NodeMetadata decode_metadata(const nlohmann::json& metadata);
Target decode_target(const nlohmann::json& target);
std::vector<etcd::Peer> decode_peers(const nlohmann::json& peers);
// From here on the log hides its token.
Access decode_access(const nlohmann::json& access);

// Throws, naming the file, if it is damaged.
nlohmann::json read_record(const std::filesystem::path& file);

}  // namespace repool::sandbox
