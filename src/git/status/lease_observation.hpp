// For how long this host has seen another's lease stand unrenewed. No two clocks are compared, so none has to
// be right. It is kept in the cache, so that short runs add up.
#pragma once

#include <filesystem>
#include <string>

#include "model/time.hpp"

namespace repool::git {

// Unlike the steady clock it runs on while the machine is suspended, as the clocks of rivals do.
Duration time_since_boot();

class LeaseObservation {
 public:
  LeaseObservation(const std::filesystem::path& folder, const std::string& ref);

  // The ref is at this commit now. Returns how long ago it was first seen there.
  Duration note(const std::string& commit) const;
  void forget() const;

 private:
  std::filesystem::path file_;
};

}  // namespace repool::git
