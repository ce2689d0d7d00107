// Real clusters for tests. Link `repool_sandbox_fixture`. A control plane takes seconds to start, so share
// one between test cases, as a function's static:
//
//   test::Sandbox sandbox;
//   test::SandboxCluster cluster(sandbox, "demo", 3);
//   cluster.create_deployment({.name = "web", .replicas = 2});
//   cluster.wait_ready("web", 2);
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "kube/client/client.hpp"
#include "sandbox/client/sandbox.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

// A scratch folder for a sandbox. Whatever runs in `dir()` is taken down, and all is deleted, when this is
// destroyed or the test program dies.
class SandboxFolder {
 public:
  // `name` may hold slashes.
  explicit SandboxFolder(const std::string& name = "sandbox");
  ~SandboxFolder();

  // It does not exist until the sandbox is brought up.
  const std::filesystem::path& dir() const { return dir_; }
  // For a test's other files.
  const TempDir& scratch() const { return scratch_; }
  // sandbox::up, with a supervisor program that is built with this library.
  void up() const;

 private:
  TempDir scratch_;
  std::filesystem::path dir_;
  Descriptor alive_;
};

// A sandbox that is up.
class Sandbox : public SandboxFolder {
 public:
  Sandbox() { up(); }
};

// The pods get the label app=NAME.
struct App {
  std::string name;
  int replicas = 1;       // For a Deployment or a StatefulSet.
  StringMap annotations;  // Of the pods; see sandbox::ready_after_annotation.
  StringMap node_selector;
  std::string node;  // If set, the pods are bound to it and the scheduler has no say.
  int grace_seconds = 30;
};

// One cluster's API, with shortcuts. Names are in the namespace "default". All throw on failure.
class ClusterApi {
 public:
  // For a cluster that exists already, say one that `repool reconcile` made.
  ClusterApi(const SandboxFolder& sandbox, const std::string& cluster);

  kube::Client& client() { return *client_; }
  const kube::Connection& connection() const { return connection_; }
  const std::filesystem::path& kubeconfig_file() const { return kubeconfig_file_; }

  nlohmann::json get(const std::string& path);
  bool exists(const std::string& path);
  nlohmann::json post(const std::string& path, const nlohmann::json& object);
  // A JSON merge patch: null removes a key.
  nlohmann::json patch(const std::string& path, const nlohmann::json& changes);
  // Succeeds if it is gone already.
  void remove(const std::string& path);

  void create_deployment(const App& app);
  // Its pods start side by side.
  void create_stateful_set(const App& app);
  void create_daemon_set(const App& app);
  // One pod named `app.name`, with no controller.
  void create_pod(const App& app);
  // Covers the pods of `app`, and returns once the budget's status is computed. `name` defaults to the app's.
  void create_budget(const std::string& app, int max_unavailable, const std::string& name = "");

  // An array of the app's pods, by name.
  nlohmann::json pods(const std::string& app);
  // The app's pods that are Ready and not terminating.
  int count_ready(const std::string& app);
  // Returns once exactly that many are.
  void wait_ready(const std::string& app, int count);
  // Deletes all workloads, budgets and pods at once, so that the next test case finds the namespace empty.
  void clear_workloads();

  // Returns once the Node's Ready condition is "True", "False" or "Unknown", as asked. After "True" the
  // scheduler can use it.
  void wait_node(const std::string& node, const std::string& status = "True");
  // Returns once the Node shows it.
  void set_unreachable(const std::string& node, bool unreachable);

 private:
  std::filesystem::path kubeconfig_file_;
  kube::Connection connection_;
  std::unique_ptr<kube::Client> client_;
};

// A new cluster with the Ready nodes NAME-node-1 to NAME-node-COUNT. Its control machine, NAME-control-1, has
// not joined, so there is no other Node. It lasts as long as the sandbox.
class SandboxCluster : public ClusterApi {
 public:
  SandboxCluster(const SandboxFolder& sandbox, const std::string& name, int count);

  const std::vector<Machine>& nodes() const { return nodes_; }
  // From 1.
  std::string node_name(int ordinal) const;
  // Makes and joins the next one. Waits until it is Ready, unless its server type is a broken one.
  Machine add_node(const NodeMetadata& metadata = {}, const MachineSpec& spec = {});

  apply::Machines& machines() { return *machines_; }
  apply::Hosts& hosts() { return *hosts_; }

  static constexpr Version version{1, 34, 3};

 private:
  std::string name_;
  std::unique_ptr<apply::Machines> machines_;
  std::unique_ptr<apply::Hosts> hosts_;
  std::vector<Machine> nodes_;
};

// Named CLUSTER-control-ORDINAL or CLUSTER-node-ORDINAL.
MachineIdentity identity_of(const std::string& cluster, Role role, int ordinal);

std::string node_path(const std::string& name);
std::string pod_path(const std::string& name);
// The status of a pod's or Node's condition, or "" if it has none of that type.
std::string condition_status(const nlohmann::json& object, const std::string& type);

}  // namespace repool::test
