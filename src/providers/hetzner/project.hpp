// One cluster's view of a project: its collections, and what in them is the cluster's.
#pragma once

#include <string>

#include "providers/hetzner/resources.hpp"

namespace repool::hetzner {

// On a server, the ID of the volume that was made for it. Its list of volumes also has a CSI driver's.
inline constexpr const char* volume_label = "repool.dev/volume";

struct Project {
  explicit Project(const Options& options) : cluster(options.cluster), api(options) {}

  // The name of something that the cluster's machines share.
  std::string shared_name(const std::string& suffix) const { return "repool-" + cluster + '-' + suffix; }
  // Both go by labels and name together, so that neither a namesake nor a copy counts.
  bool owns_shared(const Resource& resource) const;
  bool owns_machine_part(const Resource& server_or_volume) const;
  // A query for what has the cluster's label.
  std::string selector() const;

  std::string cluster;
  Api api;
  ActionWatch actions{api};
  Collection<Server> servers{api};
  Collection<Volume> volumes{api};
  Collection<Firewall> firewalls{api};
  Collection<PlacementGroup> groups{api};
  Collection<SshKey> keys{api};
};

// `the volume "NAME" (ID 7)`
std::string describe(const std::string& noun, const Resource& resource);
[[noreturn]] void throw_name_taken(const std::string& noun, const Resource& holder);

}  // namespace repool::hetzner
