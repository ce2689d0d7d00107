#include "manifest/validation/ranges.hpp"

#include <fmt/format.h>

#include <set>

#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

// The prefix lengths that kubeadm takes.
struct PrefixBounds {
  int shortest;
  int longest;
};
constexpr PrefixBounds pod_prefixes{8, node_pod_prefix};
constexpr PrefixBounds service_prefixes{12, 28};

std::string read_sized_range(const Field& field, const std::string& otherwise, PrefixBounds bounds,
                             DiagnosticCollector& collector) {
  if (field.absent()) return otherwise;
  const auto range = read_range(field, collector);
  if (!range) return "";
  if (range->prefix >= bounds.shortest && range->prefix <= bounds.longest) return field.text;
  collector.error(
      field.position,
      fmt::format("{} is too {}", field.path, range->prefix < bounds.shortest ? "large" : "small"),
      fmt::format("Give a prefix length from /{} to /{}.", bounds.shortest, bounds.longest));
  return "";
}

bool ranges_overlap(const std::optional<Ipv4Range>& one, const std::string& other) {
  const auto parsed = parse_range(other);
  return one && parsed && one->overlaps(*parsed);
}

void check_pod_capacity(const std::string& cluster, const ClusterNetwork& mesh, const std::string& pod_range,
                        DiagnosticCollector& collector) {
  const auto room = pod_range_capacity(pod_range);
  if (pod_range.empty() || !mesh.nodes.known || mesh.nodes.most <= room) return;
  // Where the mesh is the smaller, that has been reported.
  if (room >= mesh.range->size()) return;
  const bool too_small = mesh.nodes.fewest > room;
  // Someone who only plans a large cluster of Claudie's has never chosen a range.
  const bool chosen = pod_range != PodNetwork().pod_range;
  collector.add(
      too_small && chosen ? Diagnostic::Error : Diagnostic::Warning, mesh.field.position,
      fmt::format("the pod range, {}, has room for {}, but cluster {} {} {}", pod_range,
                  counted(static_cast<std::size_t>(room), "node"), in_quotes(cluster),
                  too_small ? "has" : "can grow to", too_small ? mesh.nodes.fewest : mesh.nodes.most),
      "Each node takes a /24. Give the RolloutPolicy a larger podRange, with room for the extra nodes of a "
      "rollout.");
}

// Such a host is refused when it is claimed. This says so in the pull request.
void warn_of_hosts_in_ranges(const ClusterSpec& cluster, const ClusterNetwork& mesh,
                             DiagnosticCollector& collector) {
  const auto& pods = cluster.settings.network;
  for (const auto& pool : cluster.pools) {
    for (const auto& host : pool.hosts) {
      for (const auto& range : {cluster.network, pods.pod_range, pods.service_range}) {
        if (!ranges_overlap(parse_range(host + "/32"), range)) continue;
        return collector.warn(
            mesh.field.position,
            fmt::format("host {} lies in {}, a range of cluster {}", host, range, cluster.name),
            "network, podRange and serviceRange are the cluster's own. Choose ranges that the hosts do not "
            "use.");
      }
    }
  }
}

}  // namespace

std::optional<Ipv4Range> read_range(const Field& field, DiagnosticCollector& collector) {
  if (!field) return std::nullopt;
  const auto range = parse_range(field.text);
  if (range && format_range(*range) == field.text) return range;
  collector.error(field.position,
                  fmt::format("{} is {}, which is not an IPv4 range", field.path, in_quotes(field.text)),
                  range ? fmt::format("Did you mean \"{}\"?", format_range(*range))
                        : "Write its first address and its prefix length, such as 192.168.2.0/24.");
  return std::nullopt;
}

FirewallSources read_firewall(const Field& field, DiagnosticCollector& collector) {
  const auto read_list = [&](const Field& list) {
    std::set<std::string> ranges;
    for (const auto& item : list.children) {
      if (read_range(item, collector)) ranges.insert(item.text);
    }
    return std::vector(ranges.begin(), ranges.end());
  };
  return {read_list(field["sshSources"]), read_list(field["apiSources"])};
}

PodNetwork read_pod_network(const Field& spec, DiagnosticCollector& collector) {
  const auto& pods = spec["podRange"];
  const auto& services = spec["serviceRange"];
  PodNetwork network{.routed = spec["podNetwork"].text != "None"};
  network.pod_range = read_sized_range(pods, network.pod_range, pod_prefixes, collector);
  network.service_range = read_sized_range(services, network.service_range, service_prefixes, collector);
  if (ranges_overlap(parse_range(network.pod_range), network.service_range)) {
    collector.error((pods ? pods : services).position,
                    fmt::format("the pod range, {}, overlaps the service range, {}", network.pod_range,
                                network.service_range),
                    "Change podRange or serviceRange.");
  }
  return network;
}

void check_ranges(const ClusterSpec& cluster, const ClusterNetwork& mesh, DiagnosticCollector& collector) {
  if (!mesh.range) return;
  const auto& pods = cluster.settings.network;
  warn_of_hosts_in_ranges(cluster, mesh, collector);
  const bool on_pods = ranges_overlap(mesh.range, pods.pod_range);
  if (on_pods || ranges_overlap(mesh.range, pods.service_range)) {
    const auto* user = on_pods ? "pod" : "service";
    collector.error(mesh.field.position,
                    fmt::format("{} overlaps the {} range, {}", mesh.field.path, user,
                                on_pods ? pods.pod_range : pods.service_range),
                    fmt::format("Use another range, or give the RolloutPolicy another {}Range.", user));
  }
  check_pod_capacity(cluster.name, mesh, pods.pod_range, collector);
}

}  // namespace repool::manifest
