#include "model/window.hpp"

#include <random>

#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Time instant(const std::string& text) { return parse_time(text + ":00Z").value(); }

// On Sunday 31 March 2030 its clocks go from 02:00 to 03:00, and on Sunday 27 October from 03:00 to 02:00.
TimeZone berlin_2030() {
  return {"Europe/Berlin", 1h, {{instant("2030-03-31T01:00"), 2h}, {instant("2030-10-27T01:00"), 1h}}};
}

constexpr unsigned saturdays = 1U << 5U;
constexpr unsigned sundays = 1U << 6U;

std::string opening_from(const Windows& windows, const std::string& now) {
  const auto opening = next_opening(windows, instant(now));
  if (!opening) return "none";
  const auto shown = [](Time time) {
    return time == Time::max() ? "for ever" : format_time(time).substr(5, 11);
  };
  return shown(opening->opens) + " " + shown(opening->closes);
}

bool clocks_show(const Window& window, Time time) {
  Duration offset = window.zone.first_offset;
  for (const auto& shift : window.zone.shifts) {
    if (shift.at <= time) offset = shift.offset;
  }
  const Time since_start = time + offset - window.start;
  const auto day = std::chrono::floor<std::chrono::days>(since_start);
  return window.days[std::chrono::weekday(day).iso_encoding() - 1] && since_start - day < window.length;
}

}  // namespace

TEST_CASE("a window is open from its start up to, but not at, its end, also across midnight") {
  const Windows night{{saturdays, 22h, 6h, true, berlin_2030()}};
  CHECK(opening_from(night, "2030-01-01T00:00") == "01-05T21:00 01-06T03:00");
  CHECK(schedule_at(false, night, instant("2030-01-05T21:00") - 1ms).closed);
  CHECK_FALSE(schedule_at(false, night, instant("2030-01-05T21:00")).closed);
  CHECK_FALSE(schedule_at(false, night, instant("2030-01-06T03:00") - 1ms).closed);
  CHECK(opening_from(night, "2030-01-06T03:00") == "01-12T21:00 01-13T03:00");
  CHECK_FALSE(schedule_at(false, night, std::nullopt).closed);
  CHECK_FALSE(schedule_at(false, {}, instant("2030-01-01T00:00")).closed);
}

TEST_CASE(
    "a window keeps its local time when the clocks change, and the night is an hour shorter or longer") {
  const Windows night{{saturdays, 22h, 6h, true, berlin_2030()}};
  CHECK(opening_from(night, "2030-03-29T00:00") == "03-30T21:00 03-31T02:00");
  CHECK(opening_from(night, "2030-04-01T00:00") == "04-06T20:00 04-07T02:00");
  CHECK(opening_from(night, "2030-10-25T00:00") == "10-26T20:00 10-27T03:00");
}

TEST_CASE("of a window with an end, the skipped hour is lost, and the repeated hour counts twice") {
  const auto sunday = [](std::chrono::minutes start, Duration length) {
    return Windows{{sundays, start, length, true, berlin_2030()}};
  };
  CHECK(opening_from(sunday(150min, 90min), "2030-03-30T00:00") == "03-31T01:00 03-31T02:00");
  CHECK(opening_from(sunday(60min, 90min), "2030-03-30T00:00") == "03-31T00:00 03-31T01:00");
  CHECK(opening_from(sunday(2h, 1h), "2030-03-30T00:00") == "04-07T00:00 04-07T01:00");
  CHECK(opening_from(sunday(2h, 1h), "2030-10-26T00:00") == "10-27T00:00 10-27T02:00");
  CHECK(opening_from(sunday(135min, 30min), "2030-10-26T00:00") == "10-27T00:15 10-27T00:45");
  CHECK(opening_from(sunday(135min, 30min), "2030-10-27T00:45") == "10-27T01:15 10-27T01:45");
}

TEST_CASE("a window with a duration opens once, when the clocks first reach its start, and lasts that long") {
  const Windows windows{{sundays, 150min, 1h, false, berlin_2030()}};
  CHECK(opening_from(windows, "2030-03-30T00:00") == "03-31T01:00 03-31T02:00");
  CHECK(opening_from(windows, "2030-10-26T00:00") == "10-27T00:30 10-27T01:30");
  CHECK(opening_from(windows, "2030-10-27T01:30") == "11-03T01:30 11-03T02:30");
}

TEST_CASE("windows that touch or overlap are one, whatever their zones") {
  const Windows windows{{saturdays, 0h, 24h}, {sundays, 1h, 5h, true, berlin_2030()}, {saturdays, 3h, 1h}};
  CHECK(opening_from(windows, "2030-01-05T12:00") == "01-05T00:00 01-06T05:00");
  CHECK(next_opening({{.length = 24h}}, instant("2030-01-05T12:00")).value().closes == Time::max());
  CHECK(opening_from({{saturdays, 0h, 167h, false}}, "2030-01-11T22:00") == "01-05T00:00 01-11T23:00");
  CHECK(opening_from({{0, 0h, 1h}}, "2030-01-01T00:00") == "none");
}

TEST_CASE("windows and their times are written with the zone's own day and clock") {
  const Window night{saturdays | sundays, 22h, 6h, true, berlin_2030()};
  const Window east{sundays, 8h + 30min, 90min, false, {"Pacific/Kiritimati", 14h}};
  CHECK(to_string(night) == "Sat, Sun 22:00 to 04:00 Europe/Berlin");
  CHECK(to_string(east) == "Sun 08:30 for 1h30m Pacific/Kiritimati");
  CHECK(to_string(Window{.length = 24h}) == "daily 00:00 to 24:00 UTC");
  CHECK(next_window_text(schedule_at(false, {night, east}, instant("2030-01-01T12:00"))) ==
        Naming{"2030-01-05T18:30:00Z", "Sun 08:30 Pacific/Kiritimati"});
}

TEST_CASE("random windows around odd shifts are open exactly while the clocks show them") {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto quarters = [&](int lowest, int highest) {
    return 15min * (lowest + static_cast<int>(random() % static_cast<unsigned>(highest - lowest + 1)));
  };
  const Time base = instant("2030-06-01T00:00");
  for (int round = 0; round < 200; ++round) {
    Window window;
    window.days = 1 + random() % 127;
    window.start = quarters(0, 95);
    window.length = quarters(1, 96);
    window.zone.first_offset = quarters(-48, 48);
    const Time shift = base + quarters(0, 200);
    // Up to a whole day, as when a country crosses the date line.
    const Duration jump = round % 10 == 0 ? 24h : quarters(-8, 8);
    window.zone.shifts = {{shift, window.zone.first_offset + jump}};
    const Time now = base + quarters(0, 200);
    Time opens = now;
    while (!clocks_show(window, opens)) opens += 15min;
    Time closes = opens;
    while (clocks_show(window, closes) && closes < now + 24h * 20) closes += 15min;
    INFO("round ", round);
    const auto opening = next_opening({window}, now).value();
    CHECK(std::max(opening.opens, now) == opens);
    CHECK(std::min<Time>(opening.closes, now + 24h * 20) == closes);
  }
}

}  // namespace repool::test
