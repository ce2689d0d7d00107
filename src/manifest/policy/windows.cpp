#include "manifest/policy/windows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "manifest/policy/time_zones.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

// The schema has checked its form.
std::chrono::minutes time_of_day(const Field& field) {
  const auto parts = split(field.text, ':');
  return std::chrono::hours(std::stoi(parts.at(0))) + std::chrono::minutes(std::stoi(parts.at(1)));
}

std::bitset<7> read_days(const Field& list) {
  std::bitset<7> days;
  for (std::size_t day = 0; day < days.size(); ++day)
    days[day] = list.absent() || std::ranges::count(list.children, day_name(day), &Field::text) > 0;
  return days;
}

std::optional<Duration> length_to_end(const Field& start, const Field& end, DiagnosticCollector& collector) {
  if (!start) return std::nullopt;
  const Duration length = time_of_day(end) - time_of_day(start);
  if (length != 0s) return length > 0s ? length : length + 24h;
  collector.error(end.position, end.path + " is the same as its start",
                  "For a whole day, write `duration: 24h`, or go from 00:00 to 24:00.");
  return std::nullopt;
}

std::optional<Duration> read_length(const Field& window, DiagnosticCollector& collector) {
  const auto& end = window["end"];
  const auto& duration = window["duration"];
  if (end.absent() && duration.absent()) {
    collector.error(window.key_position, window.path + " has no end",
                    "Add end or duration, or check whether the file was cut short.");
  } else if (end && duration) {
    collector.error(duration.key_position, window.path + " has both an end and a duration",
                    "Keep one of them.");
  } else if (end) {
    return length_to_end(window["start"], end, collector);
  } else if (duration) {
    const auto length = parse_duration(duration.text);
    if (length && *length >= 1min && *length <= 7 * 24h) return length;
    collector.error(duration.position, fmt::format("{} cannot be {}", duration.path, duration.text),
                    "Give a time from 1m to 168h.");
  }
  return std::nullopt;
}

std::string zone_hint(const std::string& written) {
  auto names = time_zone_names();
  // EST is one letter from PST and has no daylight saving, and Etc/GMT+2 is two hours west of Greenwich.
  std::erase_if(names, [](const std::string& name) {
    return name != "UTC" && (name.find('/') == std::string::npos || name.starts_with("Etc/"));
  });
  const auto in_city = [&](const std::string& name) {
    return lower_case(name).ends_with("/" + lower_case(written));
  };
  const auto city = std::ranges::find_if(names, in_city);
  if (const auto meant = city != names.end() ? *city : nearest(written, names); meant && *meant != written)
    return fmt::format("Did you mean {}?", in_quotes(*meant));
  return std::string("Give an IANA name, such as Europe/Berlin or UTC.") +
         (names.empty() ? " This machine may lack the package tzdata." : "");
}

std::optional<TimeZone> read_zone(const Field& field, DiagnosticCollector& collector) {
  if (!field) return std::nullopt;
  auto zone = find_time_zone(field.text);
  if (!zone) {
    collector.error(
        field.position,
        fmt::format("{} is {}, which is not a known time zone", field.path, in_quotes(field.text)),
        collector.full() ? "" : zone_hint(field.text));
  }
  return zone;
}

// By the zone's last shifts, which follow its standing rule if it has one. So no clock is needed.
bool is_skipped_yearly(const Window& window) {
  const auto& shifts = window.zone.shifts;
  const Time far_ahead = std::chrono::sys_days(std::chrono::year(2100) / 1 / 1);
  if (!window.ends_by_clock || shifts.size() < 3 || shifts.back().at < far_ahead) return false;
  for (auto shift = shifts.end() - 2; shift != shifts.end(); ++shift) {
    const Time gap_begins = shift->at + std::prev(shift)->offset;
    const auto day = std::chrono::floor<std::chrono::days>(gap_begins);
    const Time start = day + window.start;
    if (window.days[std::chrono::weekday(day).iso_encoding() - 1] && start >= gap_begins &&
        start + window.length <= shift->at + shift->offset)
      return true;
  }
  return false;
}

std::optional<Window> read_window(const Field& field, DiagnosticCollector& collector) {
  const auto length = read_length(field, collector);
  auto zone = read_zone(field["timeZone"], collector);
  if (!length || !zone || !field["start"]) return std::nullopt;
  Window window{read_days(field["days"]), time_of_day(field["start"]), *length, !field["end"].absent(),
                std::move(*zone)};
  if (is_skipped_yearly(window)) {
    collector.warn(field["start"].position,
                   fmt::format("{} does not open on the day when the clocks of {} go forward", field.path,
                               window.zone.name),
                   "They skip all of it. With a duration in place of its end, it opens late that day.");
  }
  return window;
}

}  // namespace

Windows read_windows(const Field& list, DiagnosticCollector& collector) {
  std::map<std::string, Window> by_text;
  for (const auto& field : list.children) {
    if (const auto window = field ? read_window(field, collector) : std::nullopt)
      by_text.emplace(to_string(*window), *window);
  }
  Windows windows;
  for (auto& [text, window] : by_text) windows.push_back(std::move(window));
  return windows;
}

}  // namespace repool::manifest
