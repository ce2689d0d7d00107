#include "manifest/validation/names.hpp"

#include <fmt/format.h>

#include "model/spelling.hpp"

namespace repool::manifest {

bool Claims::claim(const std::string& key, const Position& where, const std::string& what,
                   const std::string& hint, DiagnosticCollector& collector) {
  const auto [first, is_new] = claims_.emplace(key, where);
  if (!is_new) {
    collector.error(where, fmt::format("{} is already used on {}", what, describe(first->second, where)),
                    hint);
  }
  return is_new;
}

std::vector<const Field*> distinct_names(const Field& list, DiagnosticCollector& collector) {
  std::vector<const Field*> names;
  Claims claims;
  for (const auto& name : list.children) {
    if (name &&
        claims.claim(name.text, name.position, fmt::format("in {}, {}", list.path, in_quotes(name.text)),
                     "List it once.", collector)) {
      names.push_back(&name);
    }
  }
  return names;
}

void warn_if_long_for_claudie(const Field& name, std::size_t most, DiagnosticCollector& collector) {
  if (name.text.size() <= most) return;
  collector.warn(name.position, fmt::format("{} is longer than {} characters", name.path, most),
                 "repool accepts it, but Claudie v0.8 and later do not.");
}

const std::vector<Field>& Section::items_of(const Field& list) {
  complete_ = complete_ && !list.faulty();
  return list.children;
}

bool Section::define(const Field& name, DiagnosticCollector& collector) {
  complete_ = complete_ && name;
  if (!name ||
      !claims_.claim(name.text, name.position, fmt::format("the {} name {}", noun_, in_quotes(name.text)),
                     fmt::format("Give each {} a name of its own.", noun_), collector)) {
    return false;
  }
  names_.push_back(name.text);
  return true;
}

void Section::report_unknown(const Field& reference, DiagnosticCollector& collector) const {
  if (!complete_) return;
  auto hint = names_.empty() || collector.full() ? fmt::format("Define it under {}.", path_)
                                                 : suggestion(reference.text, names_);
  collector.error(reference.position,
                  fmt::format("unknown {} {} in {}", noun_, in_quotes(reference.text), reference.path),
                  std::move(hint));
}

}  // namespace repool::manifest
