// The ports that make machines into nodes. Calls may come from several threads, and throw on failure.
// Every call that changes a host is safe to repeat, and may go on there after the caller has been killed.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "apply/ports/cluster.hpp"
#include "apply/ports/etcd.hpp"
#include "model/desired.hpp"
#include "model/record.hpp"

namespace repool::apply {

// What the hosts cannot be asked: settings, logins, pinned keys, mesh addresses.
struct ClusterContext {
  std::string cluster;
  const ClusterSpec* spec = nullptr;      // Null once the cluster has left the manifest.
  const ClusterRecord* record = nullptr;  // Null if it has none.
};

// It changes nothing.
class HostInspector {
 public:
  virtual ~HostInspector() = default;

  // The hosts of these machines, which have just been listed. One that does not answer is no failure.
  virtual HostSurvey inspect(const std::string& cluster, const std::vector<Machine>& machines) = 0;
  // Those of these absolute paths at or below which the host has a file now.
  virtual std::vector<std::string> find_files(const Machine& machine,
                                              const std::vector<std::string>& paths) = 0;
};

// The way to a cluster's API and etcd.
class ClusterConnector {
 public:
  virtual ~ClusterConnector() = default;

  // The cluster's API, or null if no control plane was ever started on the machines that it has now; where
  // that cannot be told, it throws Unavailable. It is cheap to call again, and gives the same object for as
  // long as the control plane is the same.
  virtual std::shared_ptr<Cluster> connect(const std::string& cluster) = 0;
  // For a cluster that has an API.
  virtual std::shared_ptr<Etcd> connect_etcd(const std::string& cluster) = 0;
};

class Kubeadm {
 public:
  virtual ~Kubeadm() = default;

  // Installs what a node needs, ahead of its turn. `initialise` and `join` do so too.
  virtual void prepare(const Machine& machine, const Version& version) = 0;
  // Starts a new cluster's control plane on this machine, and returns once its API answers.
  virtual void initialise(const Machine& machine, const Version& version) = 0;
  // Has the machine register its Node, which carries `metadata` from its first moment. Returns once the Node
  // exists, Ready or not, and a control node's etcd member reports. A Node that was deleted is registered
  // again. A join that failed begins again; the caller has removed the etcd member that it left.
  virtual void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) = 0;
  // Fetches and checks all that `upgrade` needs, and disrupts nothing. False if that had been done.
  virtual bool prepare_upgrade(const Machine& machine, const Version& version) = 0;
  // Brings the node to this version, which may be the one that it has, and to the context's settings. A
  // control node's API server comes before its kubelet. Local data stays. A change that takes its control
  // plane down is undone, and is then the host's `failed_change`.
  virtual void upgrade(const Machine& machine, const Version& version) = 0;
  // Returns once the control plane on it runs with the new ones.
  virtual void renew_certificates(const Machine& machine) = 0;
  // Restarts its etcd member at this patch release. A failure is as in `upgrade`.
  virtual void upgrade_etcd(const Machine& machine, const Version& version) = 0;
  // Approves the requests for serving certificates that have only this node's own name and addresses.
  virtual void approve_certificate(const Machine& machine) = 0;
  // Has all API servers encrypt Secrets, and writes every Secret again. They can all read such Secrets.
  virtual void encrypt_secrets(const std::string& cluster) = 0;
};

// The hosts' WireGuard peers and API proxies.
class Mesh {
 public:
  virtual ~Mesh() = default;

  // Gives every host that answers the mesh peers and the API servers that there are now. It disrupts nothing.
  virtual void update_mesh(const std::string& cluster) = 0;
  // Takes its API server out of every proxy, then stops it. Its etcd member runs on. Throws, with nothing
  // changed, unless another API server is ready. For a host that is off or does not answer, it does nothing.
  virtual void withdraw(const Machine& machine) = 0;
  virtual void reinstate(const Machine& machine) = 0;
};

class Restarts {
 public:
  virtual ~Restarts() = default;

  // Starts the container runtime if that has stopped, and restarts the kubelet. Running pods stay.
  virtual void restart_kubelet(const Machine& machine) = 0;
  // For a repair. Returns once the reboot is under way, and leaves the reboot token as it is.
  virtual void request_reboot(const Machine& machine) = 0;
  // Returns once it is up again, under the context's reboot token.
  virtual void reboot(const Machine& machine) = 0;
};

class Backups {
 public:
  virtual ~Backups() = default;

  // Takes a snapshot of this control node's etcd member, and keeps it there. `occasion` is part of its name.
  virtual void back_up(const Machine& machine, const std::string& occasion) = 0;
};

// Each may have an adapter of its own.
struct HostPorts {
  HostInspector& inspector;
  ClusterConnector& connector;
  Kubeadm& kubeadm;
  Mesh& mesh;
  Restarts& restarts;
  Backups& backups;
  VolumeCopier& copier;
};

class HostPortFactory {
 public:
  virtual ~HostPortFactory() = default;

  // Asks nobody, and copies what it needs. It comes before the machines are listed, and again, with the nodes
  // that are about to be made, before anything is changed.
  virtual HostPorts open(const ClusterContext& context) = 0;
};

// For an adapter that is all of them.
class Hosts : public HostPortFactory,
              public HostInspector,
              public ClusterConnector,
              public Kubeadm,
              public Mesh,
              public Restarts,
              public Backups {
 public:
  virtual void set_context(const ClusterContext& context) = 0;
  virtual VolumeCopier& copier() = 0;
  HostPorts open(const ClusterContext& context) final {
    set_context(context);
    return {*this, *this, *this, *this, *this, *this, copier()};
  }
};

}  // namespace repool::apply
