#include "model/time.hpp"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "model/text.hpp"

namespace repool {
namespace {

struct Unit {
  std::string_view suffix;
  Duration length;
};
constexpr std::array units{Unit{"h", 1h}, Unit{"m", 1min}, Unit{"s", 1s}, Unit{"ms", 1ms}};
constexpr Duration longest_duration = 24h * 3650;
constexpr std::string_view decimal_digits = "0123456789";

std::string_view take_front(std::string_view& text, std::size_t length) {
  const auto front = text.substr(0, length);
  text.remove_prefix(front.size());
  return front;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  if (text == "0") return 0ms;
  if (text.empty()) return std::nullopt;
  Duration total{};
  while (!text.empty()) {
    const auto count = parse_count(take_front(text, text.find_first_not_of(decimal_digits)));
    const auto suffix = take_front(text, text.find_first_of(decimal_digits));
    const auto* unit = std::ranges::find(units, suffix, &Unit::suffix);
    if (!count || unit == units.end()) return std::nullopt;
    total += *count * unit->length;
    if (total > longest_duration) return std::nullopt;
  }
  return total;
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const auto& unit : units) {
    if (duration < unit.length) continue;
    text += fmt::format("{}{}", duration / unit.length, unit.suffix);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

std::optional<Time> parse_time(std::string_view text) {
  // Abseil also takes blanks, fields of any length and "infinite-future".
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  const auto fits = [](char wanted, char given) {
    return wanted == '0' ? given >= '0' && given <= '9' : given == wanted;
  };
  if (text != trim(text) || !std::ranges::equal(shape, text.substr(0, shape.size()), fits))
    return std::nullopt;
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr)) return std::nullopt;
  const auto year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  return year < 0 || year > 9999 ? std::nullopt : std::optional(Time(Duration(absl::ToUnixMillis(time))));
}

std::string format_time(Time time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

}  // namespace repool
