#include "tests/support/servers/authority.hpp"

#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <atomic>

#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::test {
namespace {

using OwnedKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;

OwnedKey new_key() { return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}; }

OwnedCertificate new_certificate(const std::string& name, EVP_PKEY* key, int extension,
                                 const std::string& value) {
  static std::atomic<long> serial = 0;
  constexpr long day = 86400;
  OwnedCertificate certificate(X509_new(), X509_free);
  auto* raw = certificate.get();
  X509_set_version(raw, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(raw), ++serial);
  X509_gmtime_adj(X509_getm_notBefore(raw), -day);
  X509_gmtime_adj(X509_getm_notAfter(raw), day);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(raw), "CN", MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_pubkey(raw, key);
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> made(
      X509V3_EXT_conf_nid(nullptr, nullptr, extension, value.c_str()), X509_EXTENSION_free);
  if (!made || X509_add_ext(raw, made.get(), -1) != 1)
    throw Error("cannot put " + value + " in a certificate");
  return certificate;
}

std::string written_pem(const auto& write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
  if (write(memory.get()) != 1) throw Error("cannot write PEM");
  char* data = nullptr;
  const auto size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

}  // namespace

struct Authority::State {
  std::string sign(X509* subject) const {
    X509_set_issuer_name(subject, X509_get_subject_name(certificate.get()));
    if (X509_sign(subject, key.get(), EVP_sha256()) <= 0) throw Error("cannot sign a certificate");
    return written_pem([&](BIO* out) { return PEM_write_bio_X509(out, subject); });
  }

  OwnedKey key = new_key();
  OwnedCertificate certificate =
      new_certificate("test-ca-" + random_hex(4), key.get(), NID_basic_constraints, "critical,CA:TRUE");
  std::string pem = sign(certificate.get());
};

Authority::Authority() : state_(std::make_unique<State>()) {}

Authority::~Authority() = default;

const std::string& Authority::pem() const { return state_->pem; }

std::string Authority::file_name_in_folder() const {
  return fmt::format("{:08x}.0", X509_subject_name_hash(state_->certificate.get()));
}

TlsIdentity Authority::issue(const std::string& common_name, const std::string& alternative_names) const {
  const auto key = new_key();
  const auto certificate = new_certificate(common_name, key.get(), NID_subject_alt_name, alternative_names);
  return {state_->sign(certificate.get()), written_pem([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace repool::test
