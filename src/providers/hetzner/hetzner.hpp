// Servers in one Hetzner Cloud project.
#pragma once

#include <functional>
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
  // If set, it is called in place of every sleep, from any thread. Time limits count what was asked of it.
  std::function<void(Duration)> pause;
};

// Asks nobody. Throws if the token or the endpoint is unfit.
std::unique_ptr<providers::Provider> open_provider(const Options& options);

}  // namespace repool::hetzner
