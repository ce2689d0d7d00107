#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/preflight/checks/plan.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

class CloudRiskFinder {
 public:
  CloudRiskFinder(const Inventory& inventory, const ClusterPlan& plan) : inventory_(inventory), plan_(plan) {
    for (const auto& step : plan.steps) {
      if (step.action() != Action::CreateNode) continue;
      const auto* state = inventory.find(step.node.name);
      const bool has_machine = state != nullptr && state->machine != nullptr && !state->joined;
      if (!has_machine) growing_.insert(pool_key(step.node));
    }
  }

  std::vector<Risk> find() && {
    for (const auto& others : survey().foreign) foreign_cluster(others);
    for (const auto& pool : inventory_.spec->pools) {
      if (is_static(pool) || pool.role == Role::LoadBalancer) continue;
      custom_templates(pool);
      if (inventory_.input.target == Target::Sandbox || (!grows(pool) && !is_recorded(pool))) continue;
      unusable_provider(provider_of(pool));
      if (is_recorded(pool)) moved_state(provider_of(pool));
      if (grows(pool)) unfit_machines(pool);
    }
    if (!survey().key_problem.empty()) refuse(risk_name("MissingSecret"), survey().key_problem + ".");
    return std::move(risks_);
  }

 private:
  const CloudSurvey& survey() const { return inventory_.input.observation.cloud; }

  void add(Risk risk) {
    if (std::ranges::count(risks_, risk) == 0) risks_.push_back(std::move(risk));
  }

  // Only where repool is sure to be the one that makes the machines; Claudie may be.
  void refuse(const char* name, std::string message) {
    add({name, inventory_.input.target == Target::Real ? Severity::Blocker : Severity::Warning,
         std::move(message)});
  }

  CloudProvider provider_of(const Pool& pool) const {
    const auto& providers = inventory_.spec->providers;
    const auto found = providers.find(pool.machine.provider);
    return found == providers.end() ? CloudProvider{pool.machine.provider, pool.machine.provider_type}
                                    : found->second;
  }

  bool grows(const Pool& pool) const { return growing_.contains(pool_key(pool)); }

  bool is_recorded(const Pool& pool) const {
    const auto* record = inventory_.input.record;
    return record != nullptr && record->providers.contains(pool.machine.provider);
  }

  void foreign_cluster(const ForeignServers& others) {
    const auto remedy =
        others.owner == "Claudie"
            ? "Give this cluster another name, and move the workloads over"
            : "If they are this repository's, under an earlier URL, restore the status branch; "
              "if not, give this cluster another name";
    refuse(risk_name("ForeignCluster"),
           fmt::format("provider {} has {} that {} made for a cluster named {}: {}. repool does not take "
                       "them over, nor build a second cluster beside them. {}.",
                       others.provider, counted(others.names.size(), "server"),
                       others.owner == "Claudie" ? "Claudie" : "another repository's repool", plan_.name,
                       list_some(others.names), remedy));
  }

  void custom_templates(const Pool& pool) {
    if (pool.custom_templates.empty()) return;
    refuse(risk_name("Unsupported"),
           fmt::format("repool cannot use the templates in {}, which provider {} names. Use the stock ones, "
                       "and put what yours add into an OpenTofu module.",
                       pool.custom_templates, pool.machine.provider));
  }

  void unusable_provider(const CloudProvider& provider) {
    if (is_usable(provider)) return;
    if (has_module(provider)) {
      return refuse(risk_name("NoStateBackend"),
                    fmt::format("repool makes {} machines with OpenTofu, which needs a place for its state. "
                                "Set providers.{}.backend in the RolloutPolicy.",
                                provider.type, provider.name));
    }
    refuse(risk_name("Unsupported"),
           fmt::format("repool has no module for {} machines. Name one as providers.{}.module in the "
                       "RolloutPolicy.",
                       provider.type, provider.name));
  }

  void moved_state(const CloudProvider& provider) {
    const auto& before = inventory_.input.record->providers.at(provider.name).module;
    const auto& after = provider.module;
    if (before.backend_type == after.backend_type && before.backend_config == after.backend_config) return;
    add({risk_name("BackendChange"), Severity::Warning,
         fmt::format(
             "the backend of provider {} changes. If its state moves, copy that first: repool does not, and "
             "fails while the state is missing.",
             provider.name)});
  }

  void unfit_machines(const Pool& pool) {
    const auto& machine = pool.machine;
    const auto provider = provider_of(pool);
    const bool is_ours = is_native(provider) || (has_module(provider) && provider.module.source.empty());
    if (is_ours && (machine.cpu_count > 0 || machine.memory_gb > 0 || machine.gpu_count > 0)) {
      refuse(
          risk_name("Unsupported"),
          fmt::format("pool {} has a machineSpec, but on {} the serverType alone decides a machine's size.",
                      pool.name, provider.type));
    }
    const auto offer = survey().offers.find(inventory_.hash_of(pool));
    if (offer == survey().offers.end()) return;
    for (const auto& problem : offer->second.problems)
      refuse(risk_name("InvalidMachine"), fmt::format("pool {}: {}", pool.name, problem));
    for (const auto& warning : offer->second.warnings)
      add({risk_name("MachineNotice"), Severity::Warning, fmt::format("pool {}: {}", pool.name, warning)});
  }

  const Inventory& inventory_;
  const ClusterPlan& plan_;
  std::set<PoolKey> growing_;
  std::vector<Risk> risks_;
};

}  // namespace

std::vector<Risk> cloud_risks(const Inventory& inventory, const ClusterPlan& plan) {
  return CloudRiskFinder(inventory, plan).find();
}

}  // namespace repool::diff
