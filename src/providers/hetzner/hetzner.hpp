// Servers in one Hetzner Cloud project.
#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "providers/provider.hpp"

namespace repool::hetzner {

struct Options {
  std::string cluster;
  std::string token;     // As its Secret has it.
  std::string endpoint;  // HCLOUD_ENDPOINT. Empty: Hetzner's own.
  std::stop_token stop;  // Calls that wait then end with Unavailable.
};

// Asks nobody. Throws if the token or the endpoint is unfit.
std::unique_ptr<providers::Provider> open_provider(Options options);

}  // namespace repool::hetzner
