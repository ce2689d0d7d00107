#include <fmt/format.h>

#include <ctime>

#include "manifest/policy/time_zones.hpp"
#include "support/process/process.hpp"
#include "tests/support/servers/surroundings.hpp"
#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

std::string with_windows(const std::string& windows) {
  return small_manifest + policy_document("{windows: [" + windows + "]}");
}

Windows windows_of(const std::string& windows) {
  return accepted(with_windows(windows)).clusters.at(0).policy.windows;
}

std::string opens_after(const Windows& windows, const std::string& now) {
  return format_time(next_opening(windows, parse_time(now).value()).value().opens);
}

// For the zone in $TZ.
Duration libc_offset(Time time) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm fields{};
  localtime_r(&seconds, &fields);
  return std::chrono::seconds(fields.tm_gmtoff);
}

}  // namespace

TEST_CASE("S3: windows are read with an end or a duration, and their order and repeats mean nothing") {
  const std::string night = "{days: [Sun, Sat], start: 22:00, end: '4:00', timeZone: Europe/Berlin}";
  const std::string lunch = "{start: '12:15', duration: 90m, timeZone: UTC}";
  const auto windows = windows_of(lunch + "," + night);
  REQUIRE(windows.size() == 2);
  CHECK(to_string(windows[0]) == "Sat, Sun 22:00 to 04:00 Europe/Berlin");
  CHECK(to_string(windows[1]) == "daily 12:15 for 1h30m UTC");
  CHECK(windows_of(night + "," + lunch + "," + night) == windows);
  CHECK(windows_of("{start: '00:00', end: '24:00', timeZone: UTC}").at(0).length == 24h);
}

TEST_CASE("a policy's suspend and windows also bind the clusters that have left its manifest") {
  CHECK(accepted(small_manifest + policy_document("{suspend: false}")) == accepted(small_manifest));
  const auto desired = accepted(
      small_manifest +
      policy_document(
          "{suspend: true, allowDestroy: [old], windows: [{start: 1:00, end: 2:00, timeZone: UTC}]}"));
  const auto& policy = desired.clusters.at(0).policy;
  CHECK(policy.suspended);
  CHECK(desired.destroy_rules.at("shop") == DestroyRules{true, policy.windows, {"old"}});
}

TEST_CASE("an impossible window is one error that names the field") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"start: 25:00, end: 2:00", "windows[0].start is \"25:00\", which is not a time of day"},
      {"start: 24:00, end: 2:00", "from 00:00 to 23:59"},
      {"start: 1:00, end: 2:60", "windows[0].end is \"2:60\""},
      {"start: 10pm, end: 2:00", "not a time of day"},
      {"start: 2:00, end: 02:00", "windows[0].end is the same as its start"},
      {"start: 2:00", "windows[0] has no end"},
      {"end: 2:00", "windows[0] has no start"},
      {"start: 2:00, end: 3:00, duration: 1h", "has both an end and a duration"},
      {"start: 2:00, duration: 0", "windows[0].duration cannot be 0"},
      {"start: 2:00, duration: 169h", "from 1m to 168h"},
      {"start: 2:00, duration: 99999999999999h", "from 1m to 168h"},
      {"start: 2:00, end: 3:00, days: []", "windows[0].days is empty"},
      {"start: 2:00, end: 3:00, days: ", "windows[0].days has no value"},
      {"start: 2:00, end: 3:00, days: [Caturday]", "Mon, Tue, Wed"}};
  for (const auto& [fields, message] : cases)
    CHECK(only_error(with_windows("{timeZone: UTC, " + fields + "}")) == Containing{message});
  CHECK(only_error(with_windows("{start: 2:00, end: 3:00}")) == Containing{"has no timeZone"});
  CHECK(only_error(with_windows("")) == Containing{"windows is empty"});
  CHECK(only_error(with_windows("")) == Containing{"Leave it out for any time"});
}

TEST_CASE("S1: a file that is cut after the key suspend or windows is refused") {
  for (const std::string key : {"suspend", "windows"})
    CHECK(only_error(small_manifest + policy_document("{" + key + ": }")) ==
          Containing{key + " has no value"});
}

TEST_CASE("an unknown time zone is an error at its place, with the name that was likely meant") {
  const auto error = [](const std::string& zone) {
    return only_error(with_windows("{start: 2:00, end: 4:00,\n timeZone: " + zone + "}"));
  };
  CHECK(error("Europe/Berlim") ==
        Containing{":12: error: windows[0].timeZone is \"Europe/Berlim\", which is not a known time zone"});
  for (const char* zone : {"Europe/Berlim", "europe/berlin", "Berlin"})
    CHECK(error(zone) == Containing{"Did you mean \"Europe/Berlin\"?"});
  for (const char* zone : {"PST", "CEST", "GMT+2"}) CHECK(error(zone) == Containing{"Give an IANA name"});
  CHECK(error("'+01:00'") == Containing{"Give an IANA name"});
}

TEST_CASE("S30: a zone's name leads to no other file, even one that is a valid zone") {
  const TempDir folder;
  const auto berlin = read_file("/usr/share/zoneinfo/Europe/Berlin");
  const auto outside = folder.write("Outside", berlin).string();
  for (const char* name : {"zones/Own/Inside", "zones/localtime", "zones/right/Inside"})
    folder.write(name, berlin);
  folder.write("zones/Own/Cut", berlin.substr(0, 100));
  const ScopedVariable zones("TZDIR", (folder.path() / "zones").string());
  CHECK(manifest::find_time_zone("Own/Inside"));
  for (const auto& name : Lines{outside, "file:" + outside, "../Outside", "Own/../../Outside", "localtime",
                                "libc:localtime", "right/Inside", "Own//Inside", "Own", "Own/Cut", ""})
    CHECK_MESSAGE(!manifest::find_time_zone(name), name);
}

TEST_CASE("a window that the clocks skip once a year is a warning") {
  const auto window = [](const std::string& fields) {
    return with_windows("{start: 2:00, timeZone: America/New_York, " + fields + "}");
  };
  CHECK(only_warning(window("end: 3:00")) ==
        Containing{"does not open on the day when the clocks of America/New_York go forward"});
  for (const char* fields : {"end: 3:01", "duration: 1h", "end: 3:00, days: [Sat]"})
    CHECK(load_text(window(fields)).diagnostics.empty());
}

TEST_CASE("daylight saving goes on past 2037, also from a slim zone file") {
  const auto windows = windows_of("{days: [Sat], start: 2:00, end: 6:00, timeZone: America/New_York}");
  CHECK(opens_after(windows, "2050-01-02T00:00:00Z") == "2050-01-08T07:00:00Z");
  CHECK(opens_after(windows, "2050-07-01T00:00:00Z") == "2050-07-02T06:00:00Z");

  const TempDir folder;
  const auto source = folder.write("source",
                                   "Rule U 2007 max - Mar Sun>=8 2:00 1:00 D\n"
                                   "Rule U 2007 max - Nov Sun>=1 2:00 0 S\n"
                                   "Zone Own/Slim -5:00 U E%sT\n");
  REQUIRE(run_process({{"/usr/sbin/zic", "-b", "slim", "-d", folder.path(), source}}, 1min).exit_code == 0);
  REQUIRE(file_size(folder.path() / "Own/Slim") < 200);
  const ScopedVariable zones("TZDIR", folder.path().string());
  const auto slim = windows_of("{days: [Sat], start: 2:00, end: 6:00, timeZone: Own/Slim}");
  CHECK(opens_after(slim, "2030-01-01T00:00:00Z") == "2030-01-05T07:00:00Z");
  CHECK(opens_after(slim, "2030-07-01T00:00:00Z") == "2030-07-06T06:00:00Z");
}

TEST_CASE("every zone of the system is found, and has the C library's offsets from 2025 to 2045") {
  const auto names = manifest::time_zone_names();
  REQUIRE(names.size() > 400);
  const Time from = *parse_time("2025-01-01T00:00:00Z");
  const Time until = *parse_time("2045-01-01T00:00:00Z");
  Lines wrong;
  for (const auto& name : names) {
    // Some systems ship the old names apart.
    if (!std::filesystem::exists("/usr/share/zoneinfo/" + name)) continue;
    const ScopedVariable own("TZ", name);
    tzset();
    const auto zone = manifest::find_time_zone(name).value();
    Duration offset = zone.first_offset;
    for (const auto& shift : zone.shifts) {
      if (shift.at >= until) break;
      if (shift.at >= from && (libc_offset(shift.at - 1s) != offset || libc_offset(shift.at) != shift.offset))
        wrong.push_back(fmt::format("{} at {}", name, format_time(shift.at)));
      offset = shift.offset;
    }
    if (libc_offset(until - 1s) != offset) wrong.push_back(name);
  }
  tzset();
  CHECK(wrong == Lines{});
}

}  // namespace repool::test
