#include "git/status/lease_observation.hpp"

#include <fmt/format.h>

#include <ctime>
#include <fstream>

#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

// A time since boot means nothing on another host or after a reboot. Without an ID, it holds for this
// process.
const std::string& boot_id() {
  static const std::string id = [] {
    std::string text;
    return std::ifstream("/proc/sys/kernel/random/boot_id") >> text ? text : random_hex(16);
  }();
  return id;
}

}  // namespace

Duration time_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) +
         std::chrono::floor<Duration>(std::chrono::nanoseconds(now.tv_nsec));
}

LeaseObservation::LeaseObservation(const std::filesystem::path& folder, const std::string& ref)
    : file_(folder / sha256(boot_id() + ref).substr(0, 24)) {}

Duration LeaseObservation::note(const std::string& commit) const {
  const auto now = time_since_boot();
  std::string seen;
  Duration::rep since = 0;
  if (std::ifstream(file_) >> seen >> since && seen == commit && since >= 0 && Duration(since) <= now)
    return now - Duration(since);
  std::filesystem::create_directories(file_.parent_path());
  write_file(file_, fmt::format("{} {}\n", commit, now.count()));
  return {};
}

void LeaseObservation::forget() const {
  std::error_code ignored;
  std::filesystem::remove(file_, ignored);
}

}  // namespace repool::git
