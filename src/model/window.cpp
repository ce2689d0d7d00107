#include "model/window.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/text.hpp"

namespace repool {
namespace {

using std::chrono::days;

// A window may last a week, and a zone be most of a day from UTC.
constexpr days window_look_back{9};
// A shift can skip one week's window whole, but not four.
constexpr days window_look_ahead{31};

// A reading of a zone's clocks, counted as if they showed UTC.
using WallTime = Time;

// A stretch of time in which a zone's offset stays the same.
struct OffsetPeriod {
  Time from;
  Time until;
  Duration offset;
};

std::vector<OffsetPeriod> periods_between(const TimeZone& zone, Time from, Time until) {
  auto shift = std::ranges::upper_bound(zone.shifts, from, {}, &TimeZone::Shift::at);
  std::vector<OffsetPeriod> periods{
      {from, until, shift == zone.shifts.begin() ? zone.first_offset : std::prev(shift)->offset}};
  for (; shift != zone.shifts.end() && shift->at < until; ++shift) {
    periods.back().until = shift->at;
    periods.push_back({shift->at, until, shift->offset});
  }
  return periods;
}

std::size_t day_of(WallTime time) {
  return std::chrono::weekday(std::chrono::floor<days>(time)).iso_encoding() - 1;
}

void add_day(const Window& window, WallTime start, std::vector<Opening>& openings) {
  for (const auto& period : periods_between(window.zone, start - days(2), start + window.length + days(2))) {
    const Time opens = std::max(period.from, start - period.offset);
    if (opens >= period.until) continue;
    if (!window.ends_by_clock) return openings.push_back({opens, opens + window.length});
    const Time closes = std::min(period.until, start + window.length - period.offset);
    if (opens < closes) openings.push_back({opens, closes});
  }
}

// Unmerged and in no order.
std::vector<Opening> openings_around(const Window& window, Time now) {
  std::vector<Opening> openings;
  const auto today = std::chrono::floor<days>(now);
  for (auto day = today - window_look_back; day <= today + window_look_ahead + days(2); day += days(1)) {
    if (window.days[day_of(day)]) add_day(window, day + window.start, openings);
  }
  return openings;
}

std::string clock_reading(Duration since_midnight) {
  return fmt::format("{:02}:{:02}", since_midnight / 1h, since_midnight % 1h / 1min);
}

}  // namespace

std::optional<Opening> next_opening(const Windows& windows, Time now) {
  std::vector<Opening> openings;
  for (const auto& window : windows) {
    const auto own = openings_around(window, now);
    openings.insert(openings.end(), own.begin(), own.end());
  }
  std::ranges::sort(openings, {}, &Opening::opens);
  std::optional<Opening> merged;
  for (const auto& opening : openings) {
    if (merged && opening.opens <= merged->closes) {
      merged->closes = std::max(merged->closes, opening.closes);
    } else if (merged && now < merged->closes) {
      break;
    } else {
      merged = opening;
    }
  }
  if (!merged || merged->closes <= now) return std::nullopt;
  if (merged->closes > now + window_look_ahead) merged->closes = Time::max();
  return merged;
}

std::string day_name(std::size_t day) {
  static constexpr std::array names{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
  return names.at(day);
}

std::string to_string(const Window& window) {
  std::vector<std::string> names;
  for (std::size_t day = 0; day < window.days.size(); ++day) {
    if (window.days[day]) names.push_back(day_name(day));
  }
  const Duration end = window.start + window.length;
  return fmt::format("{} {} {} {}", window.days.all() ? "daily" : join(names, ", "),
                     clock_reading(window.start),
                     window.ends_by_clock ? "to " + clock_reading(end > 24h ? end - 24h : end)
                                          : "for " + format_duration(window.length),
                     window.zone.name);
}

std::string window_time(const Windows& windows, Time time) {
  const auto turns_then = [&](const Opening& opening) {
    return opening.opens == time || opening.closes == time;
  };
  const auto own = std::ranges::find_if(windows, [&](const Window& window) {
    return std::ranges::any_of(openings_around(window, time), turns_then);
  });
  if (own == windows.end()) return format_time(time);
  const WallTime wall = time + periods_between(own->zone, time, time).front().offset;
  return fmt::format("{} ({} {} {})", format_time(time), day_name(day_of(wall)),
                     clock_reading(wall - std::chrono::floor<days>(wall)), own->zone.name);
}

Schedule schedule_at(bool suspended, Windows windows, std::optional<Time> now) {
  Schedule schedule{.suspended = suspended, .windows = std::move(windows)};
  if (!now || schedule.windows.empty()) return schedule;
  schedule.opening = next_opening(schedule.windows, *now);
  schedule.closed = !schedule.opening || *now < schedule.opening->opens;
  return schedule;
}

std::string next_window_text(const Schedule& schedule) {
  if (!schedule.opening) return "no maintenance window opens within a month";
  return "the next maintenance window opens at " + window_time(schedule.windows, schedule.opening->opens);
}

}  // namespace repool
