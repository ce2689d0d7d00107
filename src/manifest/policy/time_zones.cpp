#include "manifest/policy/time_zones.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <fstream>

#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::manifest {
namespace {

// Every part of an IANA name starts with a capital. That rules out "..", an absolute path, the library's
// "file:" and "libc:", and "localtime", "posixrules" and "right/" beside the zones.
bool is_zone_name(const std::string& name) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/";
  const auto parts = split(name, '/');
  return !parts.empty() && join(parts, "/") == name && name.find_first_not_of(letters) == std::string::npos &&
         std::ranges::all_of(parts, [](const std::string& part) { return part[0] >= 'A' && part[0] <= 'Z'; });
}

}  // namespace

std::optional<TimeZone> find_time_zone(const std::string& name) {
  absl::TimeZone rules;
  if (!is_zone_name(name) || !absl::LoadTimeZone(name, &rules)) return std::nullopt;
  const auto offset_at = [&](absl::Time time) { return std::chrono::seconds(rules.At(time).offset); };
  auto time = absl::FromCivil(absl::CivilYear(2000), absl::UTCTimeZone());
  TimeZone zone{name, offset_at(time)};
  absl::TimeZone::CivilTransition shift;
  while (rules.NextTransition(time, &shift) && shift.to.year() < 2200) {
    time = absl::FromCivil(shift.from, absl::UTCTimeZone()) - absl::FromChrono(offset_at(time));
    zone.shifts.push_back({Time(std::chrono::seconds(absl::ToUnixSeconds(time))), offset_at(time)});
  }
  return zone;
}

std::vector<std::string> time_zone_names() {
  std::ifstream list(environment("TZDIR").value_or("/usr/share/zoneinfo") + "/tzdata.zi");
  std::vector<std::string> names;
  for (std::string line; std::getline(list, line);) {
    // "Z NAME ..." or "L TARGET NAME"
    const auto words = split(line, ' ');
    if (words.size() > 2 && (words[0] == "Z" || words[0] == "L"))
      names.push_back(words[words[0] == "Z" ? 1 : 2]);
  }
  return names;
}

}  // namespace repool::manifest
