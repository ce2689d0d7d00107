#include "diff/scheduling/node_index.hpp"

#include <algorithm>
#include <tuple>

namespace repool::diff {
namespace {

struct SiteKind {
  StringMap labels;
  std::string architecture;
  std::vector<Taint> taints;
  std::vector<Taint> soft_taints;
  std::set<std::string> unknown_labels;
  bool planned = false;
  std::optional<std::vector<std::string>> resources;
  auto operator<=>(const SiteKind&) const = default;
};

SiteKind kind_of_site(const Site& site, const std::set<std::string>& shared_keys) {
  SiteKind kind{.architecture = architecture_of(site.labels),
                .taints = site.taints,
                .soft_taints = site.soft_taints,
                .planned = site.planned};
  for (const auto& label : site.labels) {
    if (shared_keys.contains(label.first)) kind.labels.insert(label);
  }
  kind.unknown_labels = site.unknown_labels;
  if (site.planned && site.allocatable) {
    kind.resources.emplace();
    for (const auto& resource : site.allocatable->other) kind.resources->push_back(resource.first);
  }
  return kind;
}

std::set<std::string> keys_with_shared_values(const std::vector<Site>& sites,
                                              const std::set<std::string>& keys) {
  std::set<std::string> shared;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const auto& site : sites) {
    for (const auto& [key, value] : site.labels) {
      if (keys.contains(key) && !seen.emplace(key, value).second) shared.insert(key);
    }
  }
  return shared;
}

void extend_reach(Reach& reach, const NodeRules& rules, const Site& site, SiteSpan span) {
  const auto fit = fit_of(rules, site);
  if (reach.nearest == nullptr || fit > reach.best_fit) {
    reach.best_fit = fit;
    reach.nearest = &site;
  }
  if (fit < Fit::Doubtful) return;
  const auto architecture = architecture_of(site.labels);
  if (site.planned && !architecture.empty()) reach.planned_architectures.insert(architecture);
  const bool foreign =
      !rules.architecture.empty() && !architecture.empty() && architecture != rules.architecture;
  std::size_t innermost = Reach::Certain + (foreign ? 2U : 0U) + (fit == Fit::Doubtful ? 1U : 0U);
  const auto is_tolerated = [&](const Taint& taint) { return tolerates(rules.tolerations, taint); };
  if (innermost == Reach::Certain && std::ranges::all_of(site.soft_taints, is_tolerated))
    innermost = Reach::Preferred;
  for (auto circle = innermost; circle < reach.circles.size(); ++circle)
    reach.circles[circle].push_back(span);
  reach.size += span.end - span.begin;
}

}  // namespace

bool Reach::touches(Circle circle, SiteSpan span) const {
  const auto& spans = circles[circle];
  const auto first = std::ranges::upper_bound(spans, span.begin, {}, &SiteSpan::end);
  return first != spans.end() && first->begin < span.end;
}

SiteIndex::SiteIndex(const std::vector<Site>& sites, std::set<std::string> keys) {
  keys.insert(node_name_field);
  const auto shared = keys_with_shared_values(sites, keys);
  for (const auto& key : keys) {
    values_.try_emplace(key);
    if (!shared.contains(key)) own_labels_.insert(key);
  }
  std::map<SiteKind, std::vector<const Site*>> by_kind;
  for (const auto& site : sites) by_kind[kind_of_site(site, shared)].push_back(&site);
  for (auto& [kind, alike] : by_kind) {
    std::ranges::sort(alike, {}, [](const Site* site) { return std::tie(site->allocatable, site->name); });
    unknown_labels_.insert(kind.unknown_labels.begin(), kind.unknown_labels.end());
    kind_of_.insert(kind_of_.end(), alike.size(), kinds_.size());
    kinds_.push_back({sites_.size(), kind_of_.size()});
    sites_.insert(sites_.end(), alike.begin(), alike.end());
  }
  for (std::size_t index = 0; index < sites_.size(); ++index) {
    by_name_[sites_[index]->name] = index;
    values_[node_name_field][sites_[index]->name] = index;
    for (const auto& [key, value] : sites_[index]->labels) {
      if (key != node_name_field && keys.contains(key)) values_[key].emplace(value, index);
    }
  }
}

std::optional<std::size_t> SiteIndex::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> SiteIndex::domain_of(const std::string& key, const StringMap& labels) const {
  const auto label = labels.find(key);
  if (label == labels.end()) return std::nullopt;
  const auto& values = values_of(key);
  const auto first = values.find(label->second);
  return first == values.end() ? std::nullopt : std::optional(first->second);
}

// Nothing unless it lists its sites one by one.
std::optional<SiteIndex::Sites> SiteIndex::sites_named_by(const Selector& selector) const {
  for (const auto& [key, op, listed] : selector) {
    if (op != LabelRequirement::Operator::In || !is_own_label(key) || may_appear(key)) continue;
    Sites named;
    const auto& values = values_of(key);
    for (const auto& value : listed) {
      if (const auto site = values.find(value); site != values.end()) named.insert(site->second);
    }
    return named;
  }
  return std::nullopt;
}

std::optional<SiteIndex::Sites> SiteIndex::sites_named_by(const std::vector<NodeTerm>& terms) const {
  if (terms.empty()) return std::nullopt;
  Sites all;
  for (const auto& term : terms) {
    auto named = sites_named_by(term.labels);
    if (!named) named = sites_named_by(term.fields);
    if (!named) return std::nullopt;
    all.merge(*named);
  }
  return all;
}

// With the first site whose labels suit, which tells whether the volume is what rules the others out.
std::optional<SiteIndex::Sites> SiteIndex::sites_named_by_volume(const NodeRules& rules) const {
  for (const auto& volume : rules.volumes) {
    auto named = sites_named_by(volume);
    if (!named) continue;
    const auto spans = spans_to_try({.selector = rules.selector, .affinity = rules.affinity});
    const auto suited = std::ranges::find_if(
        spans, [&](SiteSpan span) { return fit_of(rules, *sites_[span.begin]) != Fit::WrongLabels; });
    if (suited != spans.end()) named->insert(suited->begin);
    return named;
  }
  return std::nullopt;
}

// The first site of each speaks for the rest.
std::vector<SiteSpan> SiteIndex::spans_to_try(const NodeRules& rules) const {
  const auto tells_sites_apart = [&](const std::string& key) {
    return is_own_label(key) && !values_of(key).empty();
  };
  if (std::ranges::none_of(label_keys_of(rules), tells_sites_apart)) return kinds_;
  auto named = sites_named_by(rules.selector);
  if (!named) named = sites_named_by(rules.affinity);
  if (!named) named = sites_named_by_volume(rules);
  std::vector<SiteSpan> spans;
  if (named) {
    for (const auto site : *named) spans.push_back({site, site + 1});
  } else {
    for (std::size_t site = 0; site < size(); ++site) spans.push_back({site, site + 1});
  }
  return spans;
}

const Reach& SiteIndex::reach_of(const NodeRules& rules) {
  const auto [entry, is_new] = reaches_.try_emplace(rules);
  if (is_new) {
    for (const auto span : spans_to_try(rules)) extend_reach(entry->second, rules, *sites_[span.begin], span);
  }
  return entry->second;
}

const Topology& SiteIndex::topology_of(const std::string& key) {
  const auto [entry, is_new] = topologies_.try_emplace(key);
  if (is_new) {
    entry->second = {.is_own = is_own_label(key), .may_appear = may_appear(key)};
    for (const auto* site : sites_) entry->second.domains.push_back(domain_of(key, site->labels));
  }
  return entry->second;
}

}  // namespace repool::diff
