// The Machines and Hosts ports in memory. As in the sandbox, a server type that starts with "broken" never
// works.
#pragma once

#include <map>
#include <memory>

#include "apply/ports/hosts.hpp"
#include "apply/ports/machines.hpp"
#include "tests/fakes/fake_cluster.hpp"

namespace repool::test {

class FakeCloud : public apply::Machines, public apply::Hosts {
 public:
  explicit FakeCloud(Timeline& timeline) : timeline_(timeline) {}

  std::vector<Machine> list(const std::string& cluster) override;
  Machine create(const MachineIdentity& identity, const MachineSpec& spec) override;
  void power_off(const Machine& machine) override;
  void destroy(const Machine& machine) override;

  std::shared_ptr<apply::Cluster> connect(const std::string& cluster) override;
  void initialise(const Machine& machine, const Version& version) override;
  void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) override;

  FakeCluster& cluster(const std::string& name) { return *clusters_.at(name); }
  // The aliases of all machines, sorted.
  Lines aliases() const;
  // Deletes a machine behind repool's back.
  void lose(const std::string& machine_alias);

  std::map<std::string, Machine> machines;  // By name.
  Duration boot_time = 20s;
  bool pods_may_die = false;  // Whether deleting a machine under its pods is what the test asks for.

 private:
  bool exists(const Machine& machine) const;
  void silence(const Machine& machine);
  void erase(const Machine& machine);
  void check_deletion(const Machine& machine);

  Timeline& timeline_;
  std::map<std::string, std::shared_ptr<FakeCluster>> clusters_;
  std::vector<std::shared_ptr<FakeCluster>> ended_;  // Their timers may still be due.
  std::set<std::string> broken_ids_;
  int serial_ = 0;
};

}  // namespace repool::test
