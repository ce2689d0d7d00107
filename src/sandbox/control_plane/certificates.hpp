// Keys and certificates for servers on loopback, as PEM text.
#pragma once

#include <string>

namespace repool::sandbox {

struct Credential {
  std::string certificate;
  std::string key;
};

Credential make_authority(const std::string& name);
// Good for serving on 127.0.0.1 and localhost, and for logging in as `name`.
Credential issue_certificate(const Credential& authority, const std::string& name);
std::string make_private_key();

}  // namespace repool::sandbox
