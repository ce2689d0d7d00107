#include "model/time.hpp"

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

bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char actual, char wanted) {
    return wanted == '9' ? actual >= '0' && actual <= '9' : actual == wanted;
  });
}

int digits_at(std::string_view text, std::size_t at, std::size_t length) {
  return parse_count(text.substr(at, length)).value_or(0);
}

std::optional<Duration> parse_utc_offset(std::string_view text) {
  if (text == "Z") return 0ms;
  if (!has_shape(text, "+99:99") && !has_shape(text, "-99:99")) return std::nullopt;
  const Duration offset = digits_at(text, 1, 2) * 1h + digits_at(text, 4, 2) * 1min;
  return text.front() == '-' ? -offset : offset;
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
  const auto head = take_front(text, 19);
  if (!has_shape(head, "9999-99-99T99:99:99")) return std::nullopt;
  const auto date = std::chrono::year(digits_at(head, 0, 4)) / digits_at(head, 5, 2) / digits_at(head, 8, 2);
  Duration fraction{};
  if (text.starts_with('.')) {
    const std::string digits(take_front(text, text.find_first_not_of(decimal_digits, 1)));
    fraction = Duration(digits_at(digits + "000", 1, 3));
  }
  const auto offset = parse_utc_offset(text);
  if (!date.ok() || !offset) return std::nullopt;
  return std::chrono::sys_days(date) + digits_at(head, 11, 2) * 1h + digits_at(head, 14, 2) * 1min +
         digits_at(head, 17, 2) * 1s + fraction - *offset;
}

std::string format_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

}  // namespace repool
