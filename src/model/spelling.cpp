#include "model/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool {
namespace {

// Whether at most `slips` letters were added, dropped, changed or swapped with their neighbour.
bool within_slips(std::string_view one, std::string_view other, std::size_t slips) {
  while (!one.empty() && !other.empty() && one.front() == other.front()) {
    one.remove_prefix(1);
    other.remove_prefix(1);
  }
  if (one.empty() || other.empty()) return one.size() + other.size() <= slips;
  if (slips-- == 0) return false;
  const bool swapped = one.size() > 1 && other.size() > 1 && one[0] == other[1] && one[1] == other[0];
  return within_slips(one.substr(1), other.substr(1), slips) || within_slips(one.substr(1), other, slips) ||
         within_slips(one, other.substr(1), slips) ||
         (swapped && within_slips(one.substr(2), other.substr(2), slips));
}

std::optional<std::size_t> slips_between(std::string_view written, std::string_view meant) {
  const std::size_t most = meant.size() <= 4 ? 1 : 2;
  if (written.size() > meant.size() + most || meant.size() > written.size() + most) return std::nullopt;
  const auto one = lower_case(written);
  const auto other = lower_case(meant);
  for (std::size_t slips = 0; slips <= most; ++slips) {
    if (within_slips(one, other, slips)) return slips;
  }
  return std::nullopt;
}

}  // namespace

bool is_near(std::string_view written, std::string_view meant) {
  return slips_between(written, meant).has_value();
}

std::optional<std::string> nearest(std::string_view written, const std::vector<std::string>& choices) {
  std::optional<std::string> best;
  std::size_t fewest = 0;
  for (const auto& choice : choices) {
    const auto slips = slips_between(written, choice);
    if (!slips || (best && *slips >= fewest)) continue;
    best = choice;
    fewest = *slips;
  }
  return best;
}

std::string suggestion(std::string_view written, const std::vector<std::string>& choices) {
  if (const auto meant = nearest(written, choices)) return fmt::format("Did you mean {}?", in_quotes(*meant));
  return choices.empty() ? "" : fmt::format("Use one of: {}.", list_some(choices, 30));
}

std::string shortened(std::string_view text) {
  std::size_t length = 80;
  if (text.size() <= length) return std::string(text);
  while (length > 0 && continues_character(text[length])) --length;
  return std::string(text.substr(0, length)) + "...";
}

std::string in_quotes(std::string_view text) { return fmt::format("\"{}\"", shortened(text)); }

}  // namespace repool
