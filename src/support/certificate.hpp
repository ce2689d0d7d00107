// What repool reads out of X.509 certificates.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace repool {

// When the first of these certificates expires.
std::optional<Time> earliest_expiry(const std::string& pem);

// Of the first certificate. Empty if there is none.
std::string common_name_of(const std::string& pem);
// Whether the private key is that of the first certificate.
bool is_key_of(const std::string& key_pem, const std::string& certificate_pem);

struct CertificateRequest {
  std::vector<std::string> subject;  // Such as "CN=a", sorted.
  std::vector<std::string> dns_names;
  std::vector<std::string> addresses;
  bool has_other_names = false;
};

// Nothing unless the text is a request whose signature holds.
std::optional<CertificateRequest> parse_certificate_request(const std::string& pem);

}  // namespace repool
