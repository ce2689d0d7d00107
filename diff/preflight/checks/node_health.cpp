#include <fmt/format.h>

#include <algorithm>

#include "diff/preflight/checks/checks.hpp"
#include "model/lock_note.hpp"
#include "model/settings.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

class HealthChecker {
 public:
  explicit HealthChecker(const ClusterSnapshot& snapshot) : snapshot_(snapshot) {}

  std::vector<Risk> find() && {
    for (const auto& node : snapshot_.observation.nodes) {
      condition(node);
      lock(node);
    }
    if (snapshot_.observation.etcd) etcd_members(*snapshot_.observation.etcd);
    readiness_checks();
    certificate();
    std::set<std::string> unread(snapshot_.cluster_objects.unread.begin(),
                                 snapshot_.cluster_objects.unread.end());
    unread.insert(snapshot_.workloads.unread.begin(), snapshot_.workloads.unread.end());
    for (const auto& what : unread) {
      warn(risk_name("NotChecked"), fmt::format("the preflight could not read {}.", what),
           "Give the login the rights that docs/concepts/preflight.md lists.", {});
    }
    std::ranges::stable_sort(risks_, {}, &Risk::name);
    return std::move(risks_);
  }

 private:
  Risk& warn(const char* name, std::string message, std::string remedy, std::vector<std::string> objects) {
    risks_.push_back({name, Severity::Warning, std::move(message), std::move(remedy), std::move(objects)});
    return risks_.back();
  }

  void condition(const Node& node) {
    std::vector<std::string> faults;
    if (node.readiness == Readiness::NotReady) faults.emplace_back("is not Ready");
    if (node.readiness == Readiness::Unreachable) faults.emplace_back("is unreachable");
    if (!node.pressures.empty()) faults.push_back("reports " + join(node.pressures, ", "));
    if (faults.empty()) return;
    auto& risk =
        warn(risk_name("UnhealthyNode"), fmt::format("node {} {}.", node.name, join(faults, " and ")),
             fmt::format("See `kubectl describe node {}`, and fix or remove the node: until then it "
                         "takes no evicted pods.",
                         shell_word(node.name)),
             {"Node " + node.name});
    if (snapshot_.drains(node.name)) risk.nodes = {node.name};
  }

  void lock(const Node& node) {
    if (!is_locked(node) || !snapshot_.drains(node.name)) return;
    warn(risk_name("NodeLocked"),
         fmt::format("node {} has the label {}{}, so the rollout will pause there.", node.name, keys::lock,
                     lock_remark(node)),
         fmt::format("When its pods may move, run `kubectl label node {} {}-`.", shell_word(node.name),
                     keys::lock),
         {"Node " + node.name})
        .nodes = {node.name};
  }

  // The view's own account of a problem quotes errors, which differ from one observation to the next.
  void etcd_members(const EtcdView& etcd) {
    if (etcd.members.empty()) {
      warn(risk_name("UnhealthyEtcd"), "no member of etcd that has a quorum answers.",
           "Bring the control nodes back. None is changed until a quorum answers.", {"etcd"});
    }
    for (const auto& member : etcd.members) {
      if (member.healthy) continue;
      const auto& name = member.name.empty() ? member.peer_url : member.name;
      warn(risk_name("UnhealthyEtcd"),
           fmt::format("etcd member {} is {}.", name, member.learner ? "still a learner" : "not healthy"),
           "See its log and `etcdctl alarm list`. A control node is disrupted only if the healthy members "
           "that remain are a quorum.",
           {"etcd member " + name});
    }
  }

  void readiness_checks() {
    const auto& failed = snapshot_.cluster_objects.server.failed_checks;
    if (failed.empty()) return;
    warn(risk_name("UnhealthyEtcd"),
         fmt::format("the API server fails its readiness checks: {}.", list_some(failed)),
         "See `kubectl get --raw '/readyz?verbose'` and the API server's log, and fix that first.",
         {"API server"});
  }

  // Where repool has asked the hosts, `risks_of` reports each one's certificates.
  void certificate() {
    const auto& expiry = snapshot_.cluster_objects.server.certificate_expires;
    if (!expiry || *expiry >= snapshot_.observation.at + renewal_margin) return;
    if (!snapshot_.observation.hosts.states.empty()) return;
    warn(
        risk_name("CertificatesExpiring"),
        fmt::format("the API server's certificate expires on {:.10}.", format_time(*expiry)),
        "Renew it before then. With kubeadm, run `kubeadm certs renew all` on each control node, and restart "
        "its control plane.",
        {"API server"});
  }

  const ClusterSnapshot& snapshot_;
  std::vector<Risk> risks_;
};

}  // namespace

std::vector<Risk> health_risks(const ClusterSnapshot& snapshot) { return HealthChecker(snapshot).find(); }

}  // namespace repool::diff
