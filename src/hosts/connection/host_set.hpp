// All the hosts of one cluster, and their mesh. May be used from several threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "hosts/connection/host.hpp"
#include "hosts/connection/options.hpp"
#include "support/activity.hpp"

namespace repool::hosts {

class HostSet {
 public:
  explicit HostSet(Options options);

  const Options& options() const { return options_; }
  SocketFolder& sockets() const { return *ssh_.sockets; }

  void set_context(const apply::ClusterContext& cluster_context);
  void set_servers(std::vector<providers::CloudServer> servers);
  std::shared_ptr<const HostContext> context() const;
  // Throws unless it is the one that has the context.
  void require_cluster(const std::string& cluster) const;
  // Throws if hosts may only be asked.
  void require_changes_allowed() const;

  // Both probe hosts in parallel: all of them, or those whose last probe may be out of date.
  void look_at_all();
  void look_at_due();
  // The names of those that show the host key in their record, at the address in it.
  std::vector<std::string> answering(const std::vector<NodeRecord>& nodes) const;

  // These ask nobody.
  Classification classification() const;
  std::optional<ClaimedHost> find(const Machine& machine) const;
  ClaimedHost member(const Machine& machine) const;  // Throws if it is gone.
  std::shared_ptr<Host> host(const std::string& endpoint) const;

  // `replaces` may be the ID of a claim that has to make way. The caller looks whether it stands.
  void claim(const Claim& claim, const std::string& replaces = "") const;
  // Throws if a host that answers cannot be wired, and is `needed` or none is named.
  void update_mesh(const Machine* needed = nullptr);

 private:
  // Readers keep the context that they have, so a change makes a new one.
  void revise(const std::function<HostContext(const HostContext&)>& next);
  std::vector<std::shared_ptr<Host>> all_hosts() const;
  void look_at(const std::vector<std::shared_ptr<Host>>& hosts);
  void configure_mesh(const ClaimedHost& member, const std::vector<ClaimedHost>& members,
                      const HostContext& context) const;

  const Options options_;
  const SshSetup ssh_;
  std::mutex updating_mesh_;
  mutable std::mutex mutex_;
  std::shared_ptr<const HostContext> context_;
  std::map<std::string, std::shared_ptr<Host>> hosts_;  // By endpoint.
  StringMap server_ids_;                                // Likewise, of those that are cloud servers.
  std::chrono::steady_clock::duration last_look_took_{};
};

}  // namespace repool::hosts
