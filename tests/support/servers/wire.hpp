// The server's side of one connection, with or without TLS.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "model/time.hpp"
#include "tests/support/servers/authority.hpp"

namespace repool::test {

struct ServerTls {
  TlsIdentity identity;
  std::string client_ca_pem;  // If set, a client certificate from this authority is required.
};

std::shared_ptr<SSL_CTX> tls_context(const ServerTls& tls);

class Wire {
 public:
  // It does not own the socket. With no context it is plain TCP.
  Wire(int socket, SSL_CTX* context);

  // Both give nothing if the connection ends first.
  std::optional<std::string> read_line();
  std::optional<std::string> read_exactly(std::size_t size);
  // What cannot be sent is lost: a client may leave at any time.
  void write(std::string_view bytes);
  bool closes_within(Duration limit) const;
  std::string client_name() const;

 private:
  bool read_more();

  int socket_;
  std::shared_ptr<SSL> tls_;
  std::string unread_;
};

}  // namespace repool::test
