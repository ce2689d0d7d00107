#include "manifest/policy/version_range.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

// A sign, which may be empty, and a minor release or one version.
struct RangeTerm {
  std::string sign;
  Version first;
  Version past_last;
};

// Takes one off the front of `text`.
std::optional<RangeTerm> take_term(std::string_view& text) {
  const auto sign = text.substr(0, text.find_first_not_of("<>="));
  text = trim(text.substr(sign.size()));
  auto written = text.substr(0, text.find_first_of(" ,<>"));
  text = trim(text.substr(written.size()));
  if (text.size() > 1 && text.starts_with(',')) text = trim(text.substr(1));

  if (written.starts_with('v')) written.remove_prefix(1);
  constexpr std::size_t longest = 11;
  if (written.size() > longest || written.find_first_not_of("0123456789.") != std::string_view::npos)
    return std::nullopt;
  if (const auto one = parse_version(written))
    return RangeTerm{std::string(sign), *one, {one->major, one->minor, one->patch + 1}};
  if (const auto minor = parse_version(std::string(written) + ".0"))
    return RangeTerm{std::string(sign), *minor, {minor->major, minor->minor + 1, 0}};
  return std::nullopt;
}

// Empty if any of it is no term.
std::vector<RangeTerm> terms_of(std::string_view text) {
  std::vector<RangeTerm> terms;
  for (text = trim(text); !text.empty();) {
    const auto term = take_term(text);
    if (!term) return {};
    terms.push_back(*term);
  }
  return terms;
}

std::optional<VersionRange> range_of(const std::vector<RangeTerm>& terms) {
  if (terms.empty()) return std::nullopt;
  if (terms.size() == 1 && terms[0].sign.empty()) return VersionRange{terms[0].first, terms[0].past_last};
  VersionRange range;
  for (const auto& term : terms) {
    auto& bound = term.sign == ">=" ? range.lowest : range.below;
    if (bound || (term.sign != ">=" && term.sign != "<")) return std::nullopt;
    bound = term.first;
  }
  return range;
}

}  // namespace

VersionRange read_version_range(const Field& field, DiagnosticCollector& collector) {
  if (!field) return {};
  const auto refuse = [&](std::string_view complaint, std::string hint) {
    collector.error(field.position, fmt::format("{} is {}, {}", field.path, in_quotes(field.text), complaint),
                    std::move(hint));
    return VersionRange();
  };
  const auto terms = terms_of(field.text);
  for (const auto& term : terms) {
    // People disagree on whether 1.34.2 is above 1.34.
    if (term.sign == ">" || term.sign == "<=") {
      return refuse("but only >= and < are taken",
                    fmt::format("Write {}{} in place of the part with {}.", term.sign == ">" ? ">=" : "<",
                                to_string(term.past_last).substr(1), term.sign));
    }
    if (term.first.major == 1 && term.first.minor > 0 && term.first.minor < 10) {
      return refuse(
          "which names a release before 1.10",
          "A tool may have made 1.3 of 1.30, or the file was cut short. Write it in full, in quotes.");
    }
  }
  const auto range = range_of(terms);
  if (!range) {
    return refuse("which is not a range of versions",
                  R"(Write "1.34" for all of a minor release, "1.34.2" for one version, or either or both )"
                  R"(bounds of ">=1.34.0 <1.34.3".)");
  }
  if (range->below && range->lowest.value_or(Version()) >= *range->below)
    return refuse("which no version is in",
                  "Put the first version with the risk after >=, and the first without it after <.");
  return *range;
}

}  // namespace repool::manifest
