#include "diff/scheduling/placement_causes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::diff {
namespace {

// As kubectl's selectors are written.
std::string requirement_text(const LabelRequirement& requirement) {
  using Operator = LabelRequirement::Operator;
  const auto& [key, op, values] = requirement;
  const auto listed = join(values, ", ");
  switch (op) {
    case Operator::In:
      return values.size() == 1 ? key + "=" + listed : key + " in (" + listed + ")";
    case Operator::NotIn:
      return values.size() == 1 ? key + "!=" + listed : key + " notin (" + listed + ")";
    case Operator::Exists:
      return key;
    case Operator::DoesNotExist:
      return "!" + key;
    case Operator::Greater:
      return key + ">" + listed;
    case Operator::Less:
      return key + "<" + listed;
  }
  return key;
}

std::string selector_text(const Selector& selector) {
  std::vector<std::string> parts;
  for (const auto& requirement : selector) parts.push_back(requirement_text(requirement));
  return join(parts, " and ");
}

std::string terms_text(const std::vector<NodeTerm>& terms) {
  std::vector<std::string> parts;
  for (const auto& term : terms) {
    auto all = term.labels;
    all.insert(all.end(), term.fields.begin(), term.fields.end());
    parts.push_back(all.empty() ? "an empty term" : selector_text(all));
  }
  return join(parts, ", or ");
}

// The one that asks for a value which no candidate has, or null.
const LabelRequirement* unmet_requirement(const Selector& selector, const CandidateIndex& candidates) {
  const auto unmet = std::ranges::find_if(selector, [&](const LabelRequirement& one) {
    const auto exists = [&](const std::string& value) {
      return candidates.values_of(one.key).contains(value);
    };
    return one.op == LabelRequirement::Operator::In && !candidates.may_appear(one.key) &&
           std::ranges::none_of(one.values, exists);
  });
  return unmet == selector.end() ? nullptr : &*unmet;
}

PlacementCause missing_label(const LabelRequirement& unmet, const char* field,
                             const CandidateIndex& candidates) {
  constexpr std::size_t most_values = 5;
  const auto& present = candidates.values_of(unmet.key);
  std::vector<std::string> values;
  if (present.size() <= most_values) {
    for (const auto& value : present) values.push_back(value.first);
  }
  const auto choice =
      values.empty() ? "" : fmt::format(" (for {} they have {})", unmet.key, join(values, ", "));
  const bool names_place = unmet.key == keys::hostname || unmet.key.starts_with(keys::own_prefix) ||
                           unmet.key.starts_with("claudie.io/");
  return {fmt::format("its {} asks for {}, which no other node will have", field, requirement_text(unmet)),
          fmt::format("Change its {} to a label that the other nodes have{}{}", field, choice,
                      names_place
                          ? ". A label of your own, set on the old pool and the new, outlasts a replacement."
                          : ", or give the label to a pool that stays.")};
}

PlacementCause wrong_labels(const NodeRules& rules, const CandidateIndex& candidates) {
  if (const auto* unmet = unmet_requirement(rules.selector, candidates))
    return missing_label(*unmet, "nodeSelector", candidates);
  if (rules.affinity.size() == 1) {
    if (const auto* unmet = unmet_requirement(rules.affinity[0].labels, candidates))
      return missing_label(*unmet, "node affinity", candidates);
  }
  std::vector<std::string> parts;
  if (!rules.selector.empty()) parts.push_back("nodeSelector (" + selector_text(rules.selector) + ")");
  if (!rules.affinity.empty()) parts.push_back("node affinity (" + terms_text(rules.affinity) + ")");
  return {"no other node will match its " + join(parts, " and its "),
          "Loosen that, or give those labels to a pool that stays."};
}

PlacementCause wrong_for_volume(const ClusterSnapshot& snapshot, const PodBatch& batch) {
  const auto volumes = binding_volumes(snapshot, batch.sample());
  const auto* volume = *std::ranges::find_if(volumes, [&](const PersistentVolume* one) {
    return !may_admit(one->affinity, *batch.feasible().nearest);
  });
  return {fmt::format("the volume of claim {} needs a node with {}, and no other that it may use will match",
                      volume->claim, terms_text(volume->affinity)),
          "Keep or add a pool where the volume is, or move the data first."};
}

PlacementCause ruled_out(const ClusterSnapshot& snapshot, const PodBatch& batch,
                         const CandidateIndex& candidates) {
  const auto& feasible = batch.feasible();
  if (candidates.size() == 0) return {"no other node will be open to pods", "Add a node, or uncordon one."};
  if (feasible.best_fit == Fit::WrongLabels) return wrong_labels(batch.rules(), candidates);
  if (feasible.best_fit == Fit::WrongForVolume) return wrong_for_volume(snapshot, batch);
  if (feasible.best_fit > Fit::Tainted) return {"it may run on no other node", "Add a node that it may use."};
  const auto& taint = *untolerated_taint(batch.rules().tolerations, feasible.nearest->taints);
  return {
      fmt::format("each other node that it could use has a taint that it does not tolerate, such as {}{}:{}",
                  taint.key, taint.value.empty() ? "" : "=" + taint.value, taint.effect),
      "Give it a toleration, or keep or add a node without the taint."};
}

std::string pod_terms_text(const std::vector<PodTerm>& terms) {
  std::vector<std::string> parts;
  for (const auto& term : terms) {
    const auto pods = !term.selector           ? "no pod"
                      : term.selector->empty() ? "any pod"
                                               : selector_text(*term.selector);
    parts.push_back(pods + ", by " + term.topology_key);
  }
  return join(parts, "; ");
}

PlacementCause shunning(const PodBatch& batch, const AffinityTerms& affinity_terms) {
  auto terms = batch.sample().needs.anti_affinity;
  for (const auto affinity_term : batch.affinity_terms().matched) {
    const auto& term = affinity_terms[affinity_term].terms.front();
    if (!affinity_terms.is_sought(affinity_term) && std::ranges::count(terms, term) == 0)
      terms.push_back(term);
  }
  const bool own = !batch.sample().needs.anti_affinity.empty();
  return {fmt::format("{}required anti-affinity{} leaves it too few nodes", own ? "" : "other pods' ",
                      terms.empty() ? "" : " (" + pod_terms_text(terms) + ")"),
          "Add nodes or zones, run fewer replicas, or make the anti-affinity a preferred one."};
}

PlacementCause ports_taken(const PodNeeds& needs) {
  std::vector<std::string> ports;
  ports.reserve(needs.host_ports.size());
  for (const auto& port : needs.host_ports) ports.push_back(fmt::format("{}/{}", port.port, port.protocol));
  return {
      fmt::format("its host port {} will be taken on each other node that it may use", join(ports, " or ")),
      "Add nodes, run fewer replicas, or do without the host port."};
}

PlacementCause too_skewed(const PodNeeds& needs) {
  std::vector<std::string> parts;
  parts.reserve(needs.spread.size());
  for (const auto& constraint : needs.spread)
    parts.push_back(fmt::format("maxSkew {} by {}", constraint.max_skew, constraint.topology_key));
  return {fmt::format("its topology spread ({}) allows none of the nodes that will have room for it",
                      join(parts, "; ")),
          "Add room in each domain, and give the nodes its topologyKey. Tainted and cordoned nodes count as "
          "domains too, unless it sets nodeTaintsPolicy: Honor. Or make it ScheduleAnyway."};
}

PlacementCause short_of(const std::string& resource) {
  if (resource == "pods")
    return {"the other nodes that it may use will be at their limit of pods",
            "Add nodes, or raise the kubelet's maxPods."};
  const auto named = resource.empty() ? "room" : resource == "cpu" ? "CPU" : resource;
  return {fmt::format("the other nodes that it may use will have too little {} left for its requests", named),
          "Add nodes or use larger ones, or lower the pods' requests."};
}

}  // namespace

PlacementCause explain_obstacle(const ClusterSnapshot& snapshot, const Simulation& simulation,
                                const PodBatch& batch, const FitError& fit_error) {
  const auto& needs = batch.sample().needs;
  switch (fit_error.kind) {
    case FitError::Kind::Rules:
      return ruled_out(snapshot, batch, simulation.candidates);
    case FitError::Kind::Affinity:
      return {fmt::format("no other node that it may use will meet its required pod affinity ({})",
                          pod_terms_text(needs.affinity)),
              "Keep a node for it beside those pods, or make the affinity a preferred one."};
    case FitError::Kind::AntiAffinity:
      return shunning(batch, simulation.affinity_terms);
    case FitError::Kind::HostPort:
      return ports_taken(needs);
    case FitError::Kind::Spread:
      return too_skewed(needs);
    case FitError::Kind::Room:
      break;
  }
  return short_of(fit_error.resource);
}

}  // namespace repool::diff
