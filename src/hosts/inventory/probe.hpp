// What a host says of itself: the output of probe.sh, and the claim that makes it a machine.
#pragma once

#include <optional>
#include <string>

#include "model/host.hpp"
#include "model/machine.hpp"

namespace repool::hosts {

struct Claim {
  Machine machine;
  std::string endpoint;  // As the manifest has it.
  std::string mesh_address;
};

// The text of its file.
std::string format_claim(const Claim& claim);

struct Probe {
  std::optional<Claim> claim;
  std::string kubernetes_sign;  // A file that only a node has, ours or not.
  HostState state;              // But for `mesh_outdated`, the login and the host key.
  bool began_to_init = false;
  bool began_to_join = false;
  std::string restored_from;     // The SHA-256 of the archive from which its init began.
  bool past_first_boot = false;  // Only of a cloud's server, like the next.
  std::string own_host_key;      // The one that it made itself.
  std::string preparation;       // What it was prepared for.
  std::string mesh_config;       // The digest of the mesh config that is in force.
  std::string authority;         // Its cluster's certificate authority, in PEM.
  std::string upgrade_preparation;
  bool requests_serving_certificate = false;  // Its kubelet is set up to.
  bool has_serving_certificate = false;
};

// Values that are not of their kind are left empty. Throws if it is no report, or the claim is damaged.
Probe parse_probe(const std::string& output);

// The lines "NAME VALUE" of a script's output. Of two with one name, the later counts.
std::map<std::string, std::string> named_lines(const std::string& output);

// What `files_at` in files.sh has printed.
DataDisk parse_file_search(const std::string& answer);

bool is_mesh_key(const std::string& text);

}  // namespace repool::hosts
