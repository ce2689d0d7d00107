// Connects each cluster's ports to their adapters.
#pragma once

#include <map>
#include <memory>

#include "apply/dispatch/survey.hpp"
#include "cli/common/options.hpp"
#include "machines/real_cluster.hpp"
#include "runtime/system_clock.hpp"

namespace repool::cli {

class AdapterFactory {
 public:
  // `real` is for clusters outside the sandbox.
  AdapterFactory(const SourceOptions& options, hosts::Options real, apply::StatusStore& status_store,
                 apply::Reporter& reporter, const std::stop_token& stop = {});

  apply::Ports ports_of(const std::string& cluster);
  apply::ClusterAccess access();

 private:
  struct Adapters {
    explicit Adapters(const std::stop_token& stop) : clock(stop) {}
    SystemClock clock;  // First, so that it outlives the watches which wake it.
    std::unique_ptr<apply::Machines> machines;
    std::unique_ptr<apply::Hosts> hosts;
  };

  std::filesystem::path sandbox_;
  hosts::Options real_;
  apply::StatusStore& status_store_;
  apply::Reporter& reporter_;
  std::stop_token stop_;
  SystemClock dispatcher_clock_;
  std::map<std::string, Adapters> clusters_;
};

}  // namespace repool::cli
