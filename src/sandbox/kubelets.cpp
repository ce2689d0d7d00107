#include "sandbox/kubelets.hpp"

#include <nlohmann/json.hpp>

#include "sandbox/mirror.hpp"
#include "sandbox/node_duties.hpp"
#include "sandbox/objects.hpp"
#include "sandbox/pod_duties.hpp"
#include "sandbox/work_queue.hpp"

namespace repool::sandbox {

using kube::text_at;
using nlohmann::json;

namespace {

constexpr Duration lease_interval = 10s;

// The machine that tends this Node's pods and Lease, if any.
std::string tended_by(const json& node) { return is_marked_unreachable(node) ? "" : machine_id_of(node); }

}  // namespace

struct Kubelets::State {
  State(kube::Client& api, const Fleet& machines) : client(api), fleet(machines) {}

  void node_changed(const std::string& key, const json* before, const json& node) {
    node_work.add(key);
    if (before != nullptr && tended_by(*before) == tended_by(node)) return;
    lease_work.add(key);
    const auto name = text_at(node, {"metadata", "name"});
    const auto on_node = [&](const json& pod) { return text_at(pod, {"spec", "nodeName"}) == name; };
    for (const auto& pod : pods.keys_where(on_node)) pod_work.add(pod);
  }

  void sync_node(const std::string& key) {
    const auto node = nodes.find(key).object;
    if (const auto voice = fleet.voice_of(node ? machine_id_of(*node) : ""))
      report_node(client, *voice, *node);
  }

  void sync_lease(const std::string& key) {
    const auto node = nodes.find(key).object;
    if (const auto voice = fleet.voice_of(node ? tended_by(*node) : "")) {
      renew_lease(client, *voice, *node);
      lease_work.add(key, lease_interval);
    }
  }

  void sync_pod(const std::string& key) {
    const auto pod = pods.find(key);
    if (!pod.object) return;
    const auto node = nodes.find('/' + text_at(*pod.object, {"spec", "nodeName"})).object;
    const auto voice = fleet.voice_of(node ? tended_by(*node) : "");
    if (!voice) return;
    if (const auto again = tend_pod(client, *voice, *pod.object, *pod.memory)) pod_work.add(key, *again);
  }

  kube::Client& client;
  const Fleet& fleet;
  Mirror nodes;
  Mirror pods;
  // Apart, so that a burst of pods cannot make a node look dead.
  WorkQueue node_work{1, [this](const std::string& key) { sync_node(key); }};
  WorkQueue lease_work{2, [this](const std::string& key) { sync_lease(key); }};
  WorkQueue pod_work{6, [this](const std::string& key) { sync_pod(key); }};
  kube::Watch node_watch{client, "/api/v1/nodes",
                         nodes.handlers([this](const std::string& key, const json* before, const json& node) {
                           node_changed(key, before, node);
                         })};
  kube::Watch pod_watch{
      client, "/api/v1/pods?fieldSelector=" + http::escape("spec.nodeName!="),
      pods.handlers([this](const std::string& key, const json*, const json&) { pod_work.add(key); })};
};

Kubelets::Kubelets(kube::Client& client, const Fleet& fleet)
    : state_(std::make_unique<State>(client, fleet)) {}

Kubelets::~Kubelets() = default;

}  // namespace repool::sandbox
