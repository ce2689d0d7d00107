// A file that is on no disk and ends with its last user, for what must not outlast a killed repool.
#pragma once

#include <string>
#include <string_view>

#include "support/system.hpp"

namespace repool {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content = {});

  // By which this user's programs can open it, for as long as this object lives.
  const std::string& path() const { return path_; }

 private:
  Descriptor descriptor_;
  std::string path_;
};

}  // namespace repool
