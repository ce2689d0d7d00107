#include "cli/common/local_user.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "model/text.hpp"

namespace repool::cli {

std::string local_user() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> texts{};
  getpwuid_r(getuid(), &entry, texts.data(), texts.size(), &found);
  return found == nullptr ? "" : printable(found->pw_name);
}

}  // namespace repool::cli
