#include "diff/scheduling/node_forecast.hpp"

#include <algorithm>

#include "diff/workloads/node_affinity.hpp"
#include "model/architecture.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

constexpr std::int64_t default_most_pods = 110;

// The kernel keeps about a twentieth, and the kubelet its eviction threshold.
std::int64_t memory_for_pods(std::int64_t installed) {
  return std::max<std::int64_t>(installed - installed / 20 - (std::int64_t{100} << 20), 0);
}

const MachineSpec* machine_spec_of(const Inventory& inventory, const NodeState& state) {
  if (const auto* recorded = inventory.recorded_pool(state.identity)) return &recorded->machine;
  const auto* pool = inventory.pool_of(state);
  if (pool == nullptr) return nullptr;
  const bool unchanged =
      state.wanted_by != nullptr || same_machine_spec(state.identity.spec_hash, inventory.hash_of(*pool));
  return unchanged ? &pool->machine : nullptr;
}

}  // namespace

NodeForecast::NodeForecast(const Inventory& inventory) : inventory_(inventory) {
  for (const auto& state : inventory.node_states) {
    if (state.node == nullptr || !state.node->allocatable) continue;
    // All kubelets of a cluster are configured alike.
    most_pods_ = std::max(most_pods_, state.node->allocatable->pods);
    if (is_on_static_host(state.identity)) {
      classes_.emplace(build_of(state.identity, {}), state.node);
    } else if (const auto* spec = machine_spec_of(inventory, state)) {
      classes_.emplace(build_of(state.identity, *spec), state.node);
    }
  }
  if (most_pods_ == 0) most_pods_ = default_most_pods;
}

NodeForecast::Build NodeForecast::build_of(const MachineIdentity& node, const MachineSpec& spec) {
  if (is_on_static_host(node)) return {static_provider, node.spec_hash, 0, 0, 0};
  return {spec.provider, spec.server_type, spec.cpu_count, spec.memory_gb, spec.gpu_count};
}

const Node* NodeForecast::similar_node_of(const Step& step) const {
  const auto similar_node = classes_.find(build_of(step.node, machine_of(step)));
  return similar_node == classes_.end() ? nullptr : similar_node->second;
}

const InstanceTypeInfo* NodeForecast::offer_for(const Step& step) const {
  const auto& offers = inventory_.input.observation.cloud.offers;
  const auto offer = offers.find(step.node.spec_hash);
  return offer == offers.end() ? nullptr : &offer->second;
}

std::optional<Resources> NodeForecast::allocatable(const Step& step) const {
  if (const auto* similar_node = similar_node_of(step)) return similar_node->allocatable;
  const auto* offer = offer_for(step);
  const bool offered = offer != nullptr && offer->cpu_count > 0 && offer->memory_bytes > 0;
  const std::int64_t cpus = offered ? offer->cpu_count : machine_of(step).cpu_count;
  const auto memory = offered ? offer->memory_bytes : std::int64_t{machine_of(step).memory_gb} << 30;
  if (cpus <= 0 || memory <= 0) return std::nullopt;
  // A stand-in machine keeps nothing for itself.
  return Resources{cpus * 1000, inventory_.input.target == Target::Sandbox ? memory : memory_for_pods(memory),
                   most_pods_};
}

std::string NodeForecast::architecture(const Step& step) const {
  const auto* similar_node = similar_node_of(step);
  if (auto seen = similar_node == nullptr ? "" : architecture_of(similar_node->metadata.labels);
      !seen.empty())
    return seen;
  const auto* offer = offer_for(step);
  if (offer != nullptr && !offer->architecture.empty()) return offer->architecture;
  return architecture_of_server_type(machine_of(step).server_type);
}

}  // namespace repool::diff
