// The JSON forms in which the sandbox stores its state and talks to its supervisor.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>

#include "model/machine.hpp"
#include "model/node_metadata.hpp"
#include "sandbox/access.hpp"

namespace repool::sandbox {

// A stand-in machine.
struct MachineRecord {
  Machine machine;
  // All of the spec that a stand-in shows.
  std::string server_type;
  std::string image;
  int cpu_count = 0;
  int memory_gb = 0;
};

nlohmann::json encode(const MachineRecord& record);
nlohmann::json encode(const NodeMetadata& metadata);
nlohmann::json encode(const Access& access);
MachineRecord decode_machine(const nlohmann::json& record);
NodeMetadata decode_metadata(const nlohmann::json& metadata);
// From here on the log hides its token.
Access decode_access(const nlohmann::json& access);

// Throws, naming the file, if it is damaged.
nlohmann::json read_record(const std::filesystem::path& file);

}  // namespace repool::sandbox
