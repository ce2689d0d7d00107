#include "providers/hetzner/project.hpp"

#include "model/error.hpp"
#include "model/text.hpp"
#include "providers/ownership.hpp"

namespace repool::hetzner {

bool Project::owns_shared(const Resource& resource) const {
  return providers::belongs_to(cluster, resource.labels) && resource.name.starts_with(shared_name(""));
}

bool Project::owns_machine_part(const Resource& server_or_volume) const {
  return providers::identity_in(cluster, server_or_volume.name, server_or_volume.labels).has_value();
}

std::string Project::selector() const {
  std::vector<std::string> terms;
  for (const auto& [key, value] : providers::cluster_labels(cluster)) terms.push_back(key + '=' + value);
  return "label_selector=" + http::escape(join(terms, ","));
}

std::string describe(const std::string& noun, const Resource& resource) {
  return "the " + noun + " \"" + printable(resource.name) + "\" (ID " + std::to_string(resource.id) + ")";
}

void throw_name_taken(const std::string& noun, const Resource& holder) {
  throw Error(describe(noun, holder) +
              " already has this name, but lacks repool's labels, so repool does not use or change it; "
              "rename or delete it");
}

}  // namespace repool::hetzner
