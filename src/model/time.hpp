// Instants and durations, and how people and APIs write them. Nothing here reads a clock.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace repool {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
using namespace std::chrono_literals;

// Reads "250ms", "90s", "30m", "1h30m" or "0". Anything else, or more than ten years, is nothing.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

// RFC 3339. Written in UTC, to the second.
std::optional<Time> parse_time(std::string_view text);
std::string format_time(Time time);

}  // namespace repool
