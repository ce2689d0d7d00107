// A backup's archive, as archive.sh makes it, once it is decrypted. It does no I/O.
#pragma once

#include <string>

namespace repool::hosts {

struct Archive {
  std::string tar;
  std::string digest;     // Its SHA-256.
  std::string authority;  // The cluster's certificate authority, in PEM.
  std::string node;       // The control node on which it was taken.
  bool has_encryption_key = false;
};

// Throws, with only the cause, unless the snapshot is whole and every key that a restore needs is there.
Archive check_archive(std::string tar);

}  // namespace repool::hosts
