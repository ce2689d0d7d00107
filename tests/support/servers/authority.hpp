// A throw-away certificate authority, for tests of TLS.
#pragma once

#include <memory>
#include <string>

namespace repool::test {

struct TlsIdentity {
  std::string certificate_pem;
  std::string key_pem;
};

class Authority {
 public:
  Authority();
  ~Authority();

  const std::string& pem() const;
  // The name under which OpenSSL looks for it in a folder of authorities.
  std::string file_name_in_folder() const;
  // For a server or a client. `alternative_names` is written as "IP:127.0.0.1,DNS:localhost".
  TlsIdentity issue(const std::string& common_name,
                    const std::string& alternative_names = "IP:127.0.0.1") const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace repool::test
