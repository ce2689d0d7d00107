// The system's IANA time zones, from $TZDIR or /usr/share/zoneinfo.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/window.hpp"

namespace repool::manifest {

// With its shifts from the year 2000 to 2200. Nothing if there is no such zone. The name may be anybody's: it
// leads to no file outside that folder, nor to one that stands for the machine's own zone.
std::optional<TimeZone> find_time_zone(const std::string& name);
// For suggestions. Empty if the system has no list of them.
std::vector<std::string> time_zone_names();

}  // namespace repool::manifest
