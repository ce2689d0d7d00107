#include "support/memory_file.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace repool {

MemoryFile::MemoryFile(std::string_view content) : descriptor_(memfd_create("repool", MFD_CLOEXEC)) {
  if (!descriptor_ || fchmod(descriptor_.get(), 0600) != 0 ||
      write(descriptor_.get(), content.data(), content.size()) != static_cast<ssize_t>(content.size()))
    throw_system_error("make a file in memory");
  path_ =
      fmt::format("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(), descriptor_.get());
}

}  // namespace repool
