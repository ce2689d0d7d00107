// The Kubernetes programs of one control plane: their credentials, their flags and the order in which they
// start.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "kube/client/client.hpp"
#include "sandbox/control_plane/component.hpp"
#include "sandbox/store/access.hpp"
#include "sandbox/store/waiting.hpp"

namespace repool::sandbox {

struct Api {
  Access access;
  std::shared_ptr<kube::Client> client;  // A new one for each start of the API server.
};

// Makes a new cluster's folder below `parent`, with all its credentials.
std::filesystem::path create_cluster_folder(const std::filesystem::path& parent, const std::string& cluster);
// Nothing if the making of the folder was cut short.
std::optional<Access> read_access(const std::filesystem::path& folder);

// For use by one thread. The programs end with it, or with this object.
class Components {
 public:
  Components(const Runtime& runtime, std::filesystem::path folder, Access access);

  // Needs etcd. Starts those that do not run, and returns once the API answers and the controllers work.
  // Throws, quoting the log, if one ends or is too slow; it may then be called again.
  Api start(const std::stop_token& stop);
  void require_running();
  void kill();

 private:
  void start_api_server();
  void start_controllers();
  bool answers(const std::string& path, const std::stop_token& stop) const;
  // Waits for `condition`, which `awaited` brings about as long as it and all before it run.
  void await(Component& awaited, const std::stop_token& stop, const std::function<bool()>& condition);

  std::filesystem::path folder_;
  Api api_;
  Steady::time_point deadline_;
  Component api_server_;
  Component scheduler_;
  Component controller_manager_;
  std::vector<Component*> in_order_{&api_server_, &scheduler_, &controller_manager_};
};

}  // namespace repool::sandbox
