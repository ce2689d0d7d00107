// The operating system of a machine: how repool gets in, and what it finds there.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>

#include "model/time.hpp"
#include "model/version.hpp"

namespace repool {

struct SecretRef {
  std::string name;
  std::string ns;
  auto operator<=>(const SecretRef&) const = default;
};

struct HostLogin {
  std::string endpoint;
  int port = 0;  // 0: as the user's SSH configuration says.
  std::string username = "root";
  SecretRef secret;
  bool operator==(const HostLogin&) const = default;
};

// Where a cloud server's data disk is mounted, and where workloads that were written for Claudie look.
inline constexpr const char* data_disk_path = "/opt/claudie/data";

// What is at `data_disk_path`. A host that has no such folder is Empty.
enum class DataDisk { Unknown, Empty, HasFiles };

// What the status keeps of a host, for when it does not answer or has left the manifest. Nothing is secret.
struct HostRecord {
  HostLogin login;
  std::string host_key;                     // "TYPE BASE64", pinned at first contact.
  std::string mesh_address;                 // Chosen before its machine is made.
  std::string mesh_key;                     // WireGuard's public key,
  std::string mesh_endpoint;                // and the address at which its peers reach it.
  std::string settings;                     // The `settings_digest` that it was last configured with.
  std::string reboot_token;                 // The one under which it joined, or was last rebooted.
  std::optional<Time> certificates_expire;  // The first of a control node's.
  std::string server_id;                    // A cloud machine's. Its login names no secret.
  DataDisk data_disk = DataDisk::Unknown;   // As it was last seen.
  bool is_server() const { return !server_id.empty(); }
  bool operator==(const HostRecord&) const = default;
};

enum class Contact {
  Answers,
  Silent,      // No connection, no login or no sudo.
  KeyChanged,  // It is not the host that was pinned, so nothing was sent to it.
};

// How far a control host is on the way to encrypted Secrets.
enum class Encryption {
  None,
  HasKey,
  Reads,     // Its API server can read what is written with the key.
  Complete,  // It writes with the key, and every Secret has been written so.
};

// A change that took the host's control plane down, and was undone.
struct FailedChange {
  std::string commit;
  std::string cause;
  bool operator==(const FailedChange&) const = default;
};

// The host of one of our machines. Unless it answers, only `contact`, `problem` and what a provider says of
// its server in `found` mean anything.
struct HostState {
  Contact contact = Contact::Answers;
  std::string problem;
  HostRecord found;
  bool prepared = true;        // It has the packages.
  bool set_up = true;          // Its kubeadm init or join ran to the end.
  bool busy = false;           // A task that some run began is still at work on it.
  bool upgrading = false;      // An upgrade was begun, and has not run to the end.
  bool mesh_outdated = false;  // Its mesh peers, or its proxy's API servers, are not those that there are.
  bool withdrawn = false;      // Its API server is out of the proxies.
  std::string boot_id;         // As the kubelet reports it.
  std::optional<Version> api_server;
  std::map<std::string, std::string> network;  // The `network_fields` that it was set up with, if it says.
  std::optional<Version> etcd;                 // By its image's tag, as kubeadm judges it.
  std::optional<Version> containerd;
  bool owns_containerd = false;     // repool upgrades that with the node.
  bool awaits_certificate = false;  // Its kubelet has asked for a serving certificate that it may have.
  Encryption encryption = Encryption::None;
  std::optional<FailedChange> failed_change;
  std::optional<Time> backed_up;   // When the last backup that was taken on it was complete.
  bool enforces_policies = false;  // The NetworkPolicy agent is given its packets.
  // Whether it answers, and this is so.
  bool says(bool HostState::*fact) const { return contact == Contact::Answers && this->*fact; }
  bool operator==(const HostState&) const = default;
};

// A static host in the manifest that is not yet one of the cluster's machines.
struct Candidate {
  Contact contact = Contact::Answers;
  bool foreign = false;  // It belongs to another cluster.
  std::string problem;   // The cause of either.
  std::string host_key;
  bool operator==(const Candidate&) const = default;
};

struct HostSurvey {
  std::map<std::string, HostState> states;      // By machine name. One that is missing was not asked.
  std::map<std::string, Candidate> candidates;  // By endpoint. Likewise.
};

}  // namespace repool
