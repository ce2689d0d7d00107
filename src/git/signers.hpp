// The keys whose signatures on a commit are trusted.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace repool::git {

// Its texts are printable.
struct Verification {
  bool trusted = false;
  std::string signer;   // If trusted: the SSH principal or OpenPGP user ID, and the key's fingerprint.
  std::string problem;  // If not: why, as a clause about the commit, such as "it is not signed".
};

struct SshSigner {
  std::size_t line_number = 0;
  std::string line;
  std::string key;  // In SSH's wire format.
};

class Signers {
 public:
  // Reads the file, once: lines in OpenSSH's allowed_signers format, and armoured OpenPGP public keys.
  // Throws if it is missing, holds no key, or holds anything else.
  explicit Signers(const std::filesystem::path& file);

  // Judges an armoured signature of `data` by the present time. Throws if the verifier cannot be run.
  Verification check(const std::string& signature, const std::string& data) const;

 private:
  std::vector<SshSigner> ssh_;
  std::vector<std::string> openpgp_;  // The packets of each block: keys, then revocation certificates.
};

}  // namespace repool::git
