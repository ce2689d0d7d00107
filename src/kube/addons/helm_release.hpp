// What a cluster holds of an add-on's Helm release. It is read from the API, which saves a start of Helm.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/addons/attempt.hpp"

namespace repool::kube {

class HelmRelease {
 public:
  // The status of each, such as "deployed".
  using Revisions = std::map<int, std::string>;

  explicit HelmRelease(const AddonAttempt& attempt) : attempt_(attempt) {}

  Revisions revisions() const;
  // A namespace other than the add-on's that has a release of its name. Empty if there is none.
  std::string other_namespace() const;
  std::vector<std::string> workloads() const;

  // Has Helm leave the release's namespaces, definitions, volumes, claims and custom resources when an
  // upgrade or a rollback drops them. Returns whether there are any. `helm uninstall` does not read this
  // mark. `manifests` are those of the revisions whose objects may be in the cluster.
  bool keep_data(const std::string& manifests) const;
  void delete_revision(int revision) const;
  // Those of its objects that make the API server call its pods.
  void delete_webhooks() const;

 private:
  struct Collection {
    std::string api;       // "/apis/apps/v1"
    std::string resource;  // "deployments"
  };
  struct Object {
    std::string path;
    bool is_kept = false;
  };

  std::vector<Object> objects_in(const Collection& collection) const;
  std::vector<Collection> custom_collections(const std::string& manifests) const;

  const AddonAttempt& attempt_;
};

}  // namespace repool::kube
