// A private folder in the cache, for one run of another program. No secret is written to it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/system.hpp"

namespace repool {

// Holds that program's work folders. Only its owner can enter it.
std::filesystem::path work_area(const std::string& program);

class WorkFolder {
 public:
  // Also removes those that killed runs left long ago.
  explicit WorkFolder(const std::string& program);
  ~WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Makes its parents too. Throws if the name leads out of the folder.
  void write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace repool
