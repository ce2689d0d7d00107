// A cloud account in memory.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "tests/support/provider_contract/contract.hpp"

namespace repool::test {

class MemoryAccount : public ProviderRig {
 public:
  std::unique_ptr<providers::Provider> open(const std::string& cluster) override;
  MachineSpec spec() const override { return {.provider = "cloud", .provider_type = "hetzner"}; }
  void lose_next_creation() override { loses_reply = true; }
  void break_a_page(bool broken) override { page_is_broken = broken; }
  std::vector<std::string> server_names() override;
  std::vector<std::string> everything() override;

  std::map<std::string, providers::Server> servers;  // By name.
  std::set<std::string> networks;                    // By cluster.
  std::vector<providers::CreateRequest> orders;
  std::vector<std::string> claudie_made;
  std::vector<FirewallState> firewalls;
  std::string next_address = "127.0.0.1";
  int lists = 0;
  bool loses_reply = false;
  bool page_is_broken = false;
};

}  // namespace repool::test
