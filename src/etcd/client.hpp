// The Etcd port on real members, through the JSON gateway of their API.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>

#include "apply/ports/etcd.hpp"
#include "support/http/client.hpp"

namespace repool::etcd {

struct Endpoint {
  std::string url;
  http::Options transport;
};

// A control machine, which may or may not hold a member.
struct Peer {
  std::string node;
  std::string peer_url;
  std::optional<Endpoint> endpoint;  // Nothing if it cannot be reached.
};

// `peers` is asked anew for each call.
std::shared_ptr<apply::Etcd> open_etcd(std::function<std::vector<Peer>()> peers, std::stop_token stop = {});

// Hands over the member's snapshot piece by piece. Throws unless it came whole, by its own checksum.
void stream_snapshot(const Endpoint& endpoint, const std::function<void(std::string_view)>& on_data,
                     const std::stop_token& stop = {});

}  // namespace repool::etcd
