#include "tests/support/servers/wire.hpp"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "model/error.hpp"

namespace repool::test {
namespace {

template <typename Object>
std::shared_ptr<Object> from_pem(const std::string& pem,
                                 Object* (*read)(BIO*, Object**, pem_password_cb*, void*),
                                 void (*release)(Object*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  std::shared_ptr<Object> object(read(memory.get(), nullptr, nullptr, nullptr), release);
  if (!object) throw Error("cannot read the test server's PEM");
  return object;
}

}  // namespace

std::shared_ptr<SSL_CTX> tls_context(const ServerTls& tls) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_use_certificate(context.get(),
                          from_pem(tls.identity.certificate_pem, PEM_read_bio_X509, X509_free).get());
  SSL_CTX_use_PrivateKey(context.get(),
                         from_pem(tls.identity.key_pem, PEM_read_bio_PrivateKey, EVP_PKEY_free).get());
  SSL_CTX_set_num_tickets(context.get(), 0);
  if (!tls.client_ca_pem.empty()) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()),
                        from_pem(tls.client_ca_pem, PEM_read_bio_X509, X509_free).get());
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  return context;
}

Wire::Wire(int socket, SSL_CTX* context) : socket_(socket) {
  if (context == nullptr) return;
  tls_.reset(SSL_new(context), SSL_free);
  SSL_set_fd(tls_.get(), socket);
  SSL_set_accept_state(tls_.get());
}

bool Wire::read_more() {
  std::array<char, 16384> buffer{};
  const auto length = tls_ ? SSL_read(tls_.get(), buffer.data(), buffer.size())
                           : ::read(socket_, buffer.data(), buffer.size());
  if (length > 0) unread_.append(buffer.data(), static_cast<std::size_t>(length));
  return length > 0;
}

std::optional<std::string> Wire::read_line() {
  while (unread_.find("\r\n") == std::string::npos) {
    if (!read_more()) return std::nullopt;
  }
  auto line = unread_.substr(0, unread_.find("\r\n"));
  unread_.erase(0, line.size() + 2);
  return line;
}

std::optional<std::string> Wire::read_exactly(std::size_t size) {
  while (unread_.size() < size) {
    if (!read_more()) return std::nullopt;
  }
  auto bytes = unread_.substr(0, size);
  unread_.erase(0, size);
  return bytes;
}

void Wire::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto length = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                             : ::write(socket_, bytes.data(), bytes.size());
    if (length <= 0) return;
    bytes.remove_prefix(static_cast<std::size_t>(length));
  }
}

bool Wire::closes_within(Duration limit) const {
  pollfd watched{.fd = socket_, .events = POLLRDHUP};
  return poll(&watched, 1, static_cast<int>(limit.count())) > 0;
}

std::string Wire::client_name() const {
  const auto* certificate = tls_ ? SSL_get0_peer_certificate(tls_.get()) : nullptr;
  std::array<char, 256> name{};
  if (certificate != nullptr) {
    X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(), name.size());
  }
  return name.data();
}

}  // namespace repool::test
