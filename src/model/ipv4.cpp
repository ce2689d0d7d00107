#include "model/ipv4.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool {
namespace {

constexpr std::int64_t addresses_per_node = std::int64_t{1} << (32 - node_pod_prefix);

std::string format_address(std::uint32_t address) {
  const auto part = [&](unsigned shift) { return (address >> shift) & 0xffU; };
  return fmt::format("{}.{}.{}.{}", part(24), part(16), part(8), part(0));
}

}  // namespace

std::optional<Ipv4Range> parse_range(const std::string& text) {
  const auto slash = text.find('/');
  if (slash == std::string::npos) return std::nullopt;
  const auto prefix = parse_count(text.substr(slash + 1));
  in_addr address{};
  if (!prefix || *prefix > 32 || inet_pton(AF_INET, text.substr(0, slash).c_str(), &address) != 1) {
    return std::nullopt;
  }
  Ipv4Range range{ntohl(address.s_addr), *prefix};
  range.first -= static_cast<std::uint32_t>(range.first % range.size());
  return range;
}

std::string format_range(const Ipv4Range& range) {
  return fmt::format("{}/{}", format_address(range.first), range.prefix);
}

std::optional<std::string> mesh_address(const std::string& network, std::int64_t index) {
  const auto range = parse_range(network);
  // The first address names the network, and the last is for broadcasts.
  if (!range || index + 2 >= range->size()) return std::nullopt;
  return format_address(range->first + static_cast<std::uint32_t>(index + 1));
}

std::int64_t pod_range_capacity(const std::string& pod_range) {
  const auto range = parse_range(pod_range);
  return range ? range->size() / addresses_per_node : 0;
}

std::string node_pod_range(const std::string& pod_range, const std::string& network,
                           const std::string& mesh_address) {
  const auto mesh = parse_range(network);
  const auto address = parse_range(mesh_address + "/32");
  const auto index = mesh && address ? std::int64_t{address->first} - mesh->first - 1 : -1;
  if (index < 0 || index >= pod_range_capacity(pod_range))
    throw Error(fmt::format("the pod range {} has no part for mesh address '{}'", pod_range, mesh_address));
  return format_range(
      {parse_range(pod_range).value().first + static_cast<std::uint32_t>(index * addresses_per_node),
       node_pod_prefix});
}

}  // namespace repool
