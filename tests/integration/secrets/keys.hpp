// Real keys, from ssh-keygen and age.
#pragma once

#include "tests/support/harness/harness.hpp"

namespace repool::test {

// Its output. Throws if it fails.
std::string output_of(const Lines& arguments, std::string_view input = {});

// A new private key. `flags` are ssh-keygen's.
std::string make_ssh_key(Lines flags = {"-t", "ed25519", "-N", ""});
// The line of it that no other key has.
std::string telling_line(const std::string& ssh_key);

class AgeKey {
 public:
  AgeKey();
  std::filesystem::path file() const { return folder_.path() / "identity"; }
  const std::string& recipient() const { return recipient_; }
  std::string binary(std::string_view text) const;
  std::string armoured(std::string_view text) const;

 private:
  TempDir folder_;
  std::string recipient_;
};

}  // namespace repool::test
