// The Hetzner provider on the stand-in. A pause takes no time: it moves the stand-in's clock instead.
#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <mutex>

#include "providers/hetzner/hetzner.hpp"
#include "support/log.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/hcloud/stand_in.hpp"
#include "tests/support/provider_contract/contract.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {

using Json = nlohmann::json;

class HetznerRig : public ProviderRig {
 public:
  HetznerRig();
  ~HetznerRig() override;

  hetzner::Options options(const std::string& cluster = "prod");
  std::unique_ptr<providers::Provider> open(const std::string& cluster) override;
  MachineSpec spec() const override;
  void lose_next_creation() override;
  void break_a_page(bool broken) override;
  Lines server_names() override { return cloud.names("servers"); }
  Lines everything() override { return cloud.everything(); }

  providers::CreateRequest order(int ordinal, Role role = Role::Compute) const;
  // A command of the stand-in, with its body in JSON.
  Json tell(const std::string& command, const std::string& body = "{}");
  Json plant(const std::string& kind, const std::string& name, const StringMap& labels = {},
             const std::string& more = "{}");
  void change(const std::string& kind, const std::string& name, const std::string& fields);
  // Null if there is none.
  Json find(const std::string& kind, const std::string& name);
  std::string logged();

  HcloudStandIn cloud;
  std::function<void()> at_next_pause;            // Only while one thread uses the provider.
  std::unique_ptr<providers::Provider> provider;  // For the cluster "prod".

 private:
  std::mutex log_mutex_;
  std::string log_;
};

// Runs task(1) to task(count), each on a thread of its own, and gives what they threw.
Lines failures_of_all(int count, const std::function<void(int)>& task);

}  // namespace repool::test
