// IPv4 ranges, and each node's share of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace repool {

struct Ipv4Range {
  std::uint32_t first = 0;
  int prefix = 0;

  std::int64_t size() const { return std::int64_t{1} << (32 - prefix); }
  bool overlaps(const Ipv4Range& other) const {
    return first < other.first + other.size() && other.first < first + size();
  }
};

// Reads "192.168.2.0/24". Host bits are dropped.
std::optional<Ipv4Range> parse_range(const std::string& text);
std::string format_range(const Ipv4Range& range);

// The address of the mesh's node number `index`, from 0. Nothing if the network has too few.
std::optional<std::string> mesh_address(const std::string& network, std::int64_t index);

inline constexpr int node_pod_prefix = 24;
// How many nodes can each have a part of the pod range.
std::int64_t pod_range_capacity(const std::string& pod_range);
// The part of the node that has this mesh address: the nth part goes with the nth address. Throws if none
// does.
std::string node_pod_range(const std::string& pod_range, const std::string& network,
                           const std::string& mesh_address);

}  // namespace repool
