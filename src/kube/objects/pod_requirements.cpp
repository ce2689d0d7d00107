#include "kube/objects/pod_requirements.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>
#include <map>

#include "kube/objects/fields.hpp"
#include "kube/objects/quantity.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

constexpr std::string_view required_terms = "requiredDuringSchedulingIgnoredDuringExecution";

// By resource; CPU in thousandths.
using Amounts = std::map<std::string, std::int64_t>;

Amounts amounts_from(const json& list) {
  Amounts amounts;
  if (!list.is_object()) return amounts;
  for (auto entry = list.begin(); entry != list.end(); ++entry) {
    const auto text = entry->is_number() ? entry->dump() : text_at(*entry, {});
    amounts[entry.key()] = parse_quantity(text, entry.key() == "cpu" ? 3 : 0).value_or(0);
  }
  return amounts;
}

void add_amounts(Amounts& total, const Amounts& more) {
  for (const auto& [name, amount] : more) {
    auto& sum = total[name];
    sum += std::min(amount, std::numeric_limits<std::int64_t>::max() - sum);
  }
}

void raise_amounts(Amounts& peak, const Amounts& other) {
  for (const auto& [name, amount] : other) peak[name] = std::max(peak[name], amount);
}

Resources resources_of(Amounts amounts) {
  Resources resources{.milli_cpu = amounts["cpu"], .memory = amounts["memory"], .pods = amounts["pods"]};
  for (const auto& [name, amount] : amounts) {
    if (amount > 0 && name != "cpu" && name != "memory" && name != "pods") resources.other[name] = amount;
  }
  return resources;
}

bool is_sidecar(const json& init_container) { return text_at(init_container, {"restartPolicy"}) == "Always"; }

Amounts requested_by(const json& holder) { return amounts_from(value_at(holder, {"resources", "requests"})); }

// The most that it needs at any one time. An init container runs beside the sidecars before it, and no other.
Resources requests_from(const json& spec) {
  Amounts running;
  Amounts peak;
  for (const auto& container : array_at(spec, {"initContainers"})) {
    auto together = running;
    add_amounts(together, requested_by(container));
    raise_amounts(peak, together);
    if (is_sidecar(container)) running = together;
  }
  for (const auto& container : array_at(spec, {"containers"})) add_amounts(running, requested_by(container));
  raise_amounts(peak, running);
  for (const auto& [name, amount] : requested_by(spec)) {
    if (name == "cpu" || name == "memory" || name.starts_with("hugepages-")) peak[name] = amount;
  }
  add_amounts(peak, amounts_from(value_at(spec, {"overhead"})));
  return resources_of(std::move(peak));
}

std::optional<LabelRequirement::Operator> operator_from(const std::string& name, bool for_nodes) {
  using Operator = LabelRequirement::Operator;
  if (name == "In") return Operator::In;
  if (name == "NotIn") return Operator::NotIn;
  if (name == "Exists") return Operator::Exists;
  if (name == "DoesNotExist") return Operator::DoesNotExist;
  if (for_nodes && name == "Gt") return Operator::Greater;
  if (for_nodes && name == "Lt") return Operator::Less;
  return std::nullopt;
}

std::optional<Selector> expressions_from(const json& expressions, bool for_nodes) {
  Selector requirements;
  for (const auto& expression : expressions) {
    const auto op = operator_from(text_at(expression, {"operator"}), for_nodes);
    if (!op) return std::nullopt;
    requirements.push_back({text_at(expression, {"key"}), *op, texts_at(expression, {"values"})});
  }
  return requirements;
}

Selector requiring(const StringMap& labels) {
  Selector requirements;
  for (const auto& [key, value] : labels) requirements.push_back({.key = key, .values = {value}});
  return requirements;
}

std::vector<Toleration> tolerations_from(const json& spec) {
  std::vector<Toleration> tolerations;
  for (const auto& entry : array_at(spec, {"tolerations"})) {
    Toleration toleration{.key = text_at(entry, {"key"}), .effect = text_at(entry, {"effect"})};
    // Newer releases can also compare values. Those are taken to match, rather than raise a false alarm.
    if (const auto op = text_at(entry, {"operator"}); op.empty() || op == "Equal")
      toleration.value = text_at(entry, {"value"});
    tolerations.push_back(std::move(toleration));
  }
  return tolerations;
}

// The API server has merged matchLabelKeys and mismatchLabelKeys into the selector.
std::vector<PodTerm> pod_terms_from(const json& pod, std::string_view kind) {
  std::vector<PodTerm> terms;
  for (const auto& entry : array_at(pod, {"spec", "affinity", kind, required_terms})) {
    PodTerm term{.selector = selector_from(value_at(entry, {"labelSelector"})),
                 .namespaces = texts_at(entry, {"namespaces"}),
                 .namespace_selector = selector_from(value_at(entry, {"namespaceSelector"})),
                 .topology_key = text_at(entry, {"topologyKey"})};
    if (term.namespaces.empty() && !term.namespace_selector)
      term.namespaces = {text_at(pod, {"metadata", "namespace"})};
    terms.push_back(std::move(term));
  }
  return terms;
}

std::vector<SpreadConstraint> spread_from(const json& pod) {
  std::vector<SpreadConstraint> constraints;
  for (const auto& entry : array_at(pod, {"spec", "topologySpreadConstraints"})) {
    if (text_at(entry, {"whenUnsatisfiable"}) != "DoNotSchedule") continue;
    auto selector = selector_from(value_at(entry, {"labelSelector"}));
    for (const auto& key : texts_at(entry, {"matchLabelKeys"})) {
      if (selector && value_at(pod, {"metadata", "labels"}).contains(key))
        selector->push_back({.key = key, .values = {text_at(pod, {"metadata", "labels", key})}});
    }
    constraints.push_back({.topology_key = text_at(entry, {"topologyKey"}),
                           .max_skew = number_at(entry, {"maxSkew"}).value_or(1),
                           .selector = std::move(selector),
                           .min_domains = number_at(entry, {"minDomains"}).value_or(1),
                           .honors_affinity = text_at(entry, {"nodeAffinityPolicy"}) != "Ignore",
                           .honors_taints = text_at(entry, {"nodeTaintsPolicy"}) == "Honor"});
  }
  return constraints;
}

// On the host's network, the API server has set each port's hostPort.
std::vector<HostPort> host_ports_from(const json& spec) {
  std::vector<HostPort> ports;
  const auto take = [&](const json& container) {
    for (const auto& entry : array_at(container, {"ports"})) {
      HostPort port{number_at(entry, {"hostPort"}).value_or(0), text_at(entry, {"protocol"}),
                    text_at(entry, {"hostIP"})};
      if (port.protocol.empty()) port.protocol = "TCP";
      if (port.address == "0.0.0.0") port.address.clear();
      if (port.port > 0) ports.push_back(std::move(port));
    }
  };
  for (const auto& container : array_at(spec, {"initContainers"})) {
    if (is_sidecar(container)) take(container);
  }
  for (const auto& container : array_at(spec, {"containers"})) take(container);
  return ports;
}

// Whether its controller names its node, and will do so again. The scheduler's choice leaves no such trace.
bool is_sent_to_its_node(const json& pod) {
  const auto is_operator = [](const json& owner) {
    return flag_at(owner, {"controller"}) && text_at(owner, {"apiVersion"}).find('.') != std::string::npos;
  };
  const bool operated = std::ranges::any_of(array_at(pod, {"metadata", "ownerReferences"}), is_operator);
  return std::ranges::any_of(array_at(pod, {"metadata", "managedFields"}), [&](const json& write) {
    return value_at(write, {"fieldsV1", "f:spec"}).contains("f:nodeName") &&
           (operated || text_at(write, {"manager"}) == "kube-controller-manager");
  });
}

std::vector<NodeTerm> node_affinity_from(const json& pod) {
  if (is_sent_to_its_node(pod))
    return {{.fields = {{.key = "metadata.name", .values = {text_at(pod, {"spec", "nodeName"})}}}}};
  return node_terms_from(value_at(pod, {"spec", "affinity", "nodeAffinity", required_terms}));
}

}  // namespace

std::optional<Selector> selector_from(const json& selector) {
  const auto expressions = expressions_from(array_at(selector, {"matchExpressions"}), false);
  if (!selector.is_object() || !expressions) return std::nullopt;
  auto requirements = requiring(text_map_at(selector, {"matchLabels"}));
  requirements.insert(requirements.end(), expressions->begin(), expressions->end());
  return requirements;
}

std::vector<NodeTerm> node_terms_from(const json& node_selector) {
  std::vector<NodeTerm> terms;
  for (const auto& term : array_at(node_selector, {"nodeSelectorTerms"})) {
    const auto labels = expressions_from(array_at(term, {"matchExpressions"}), true);
    const auto fields = expressions_from(array_at(term, {"matchFields"}), true);
    terms.push_back(labels && fields ? NodeTerm{*labels, *fields} : NodeTerm{});
  }
  if (terms.empty() && node_selector.is_object()) terms.emplace_back();
  return terms;
}

Resources resources_from(const json& list) { return resources_of(amounts_from(list)); }

PodNeeds needs_from(const json& pod) {
  const auto& spec = value_at(pod, {"spec"});
  return {.requests = requests_from(spec),
          .node_selector = requiring(text_map_at(spec, {"nodeSelector"})),
          .node_affinity = node_affinity_from(pod),
          .tolerations = tolerations_from(spec),
          .affinity = pod_terms_from(pod, "podAffinity"),
          .anti_affinity = pod_terms_from(pod, "podAntiAffinity"),
          .host_ports = host_ports_from(spec),
          .spread = spread_from(pod)};
}

}  // namespace repool::kube
