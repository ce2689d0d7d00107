// A private folder in the cache, for one root module. No secret is written to it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/system.hpp"

namespace repool::opentofu {

// Holds the work folders, and state that could not be saved. Only its owner can enter it.
std::filesystem::path work_area();

class WorkFolder {
 public:
  // Also removes those that killed runs left long ago.
  WorkFolder();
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

}  // namespace repool::opentofu
