#include "sandbox/control_plane/certificates.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::sandbox {
namespace {

using KeyHandle = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using CertificateHandle = std::unique_ptr<X509, decltype(&X509_free)>;
using BufferHandle = std::unique_ptr<BIO, decltype(&BIO_free)>;

// OpenSSL fails with null or 0.
template <typename Result>
Result checked(Result result) {
  if (result) return result;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw Error(fmt::format("cannot make the sandbox's certificates: {}", reason ? reason : "OpenSSL failed"));
}

KeyHandle generate_key() { return {checked(EVP_EC_gen("P-256")), EVP_PKEY_free}; }

BufferHandle reader_of(const std::string& text) {
  return {checked(BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))), BIO_free};
}

template <typename Write>
std::string written_by(Write write) {
  const BufferHandle buffer(checked(BIO_new(BIO_s_mem())), BIO_free);
  checked(write(buffer.get()));
  char* data = nullptr;
  const auto size = BIO_get_mem_data(buffer.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::string pem_of(const KeyHandle& key) {
  return written_by([&](BIO* out) {
    // kube-apiserver takes no public key out of a key in the newer PKCS #8 form.
    return PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

CertificateHandle draft_certificate(const std::string& name, const KeyHandle& key) {
  constexpr long day = 24L * 60 * 60;
  CertificateHandle draft(checked(X509_new()), X509_free);
  checked(X509_set_version(draft.get(), X509_VERSION_3));
  checked(ASN1_INTEGER_set_uint64(X509_get_serialNumber(draft.get()),
                                  std::stoull(random_hex(7), nullptr, 16) + 1));
  checked(X509_gmtime_adj(X509_getm_notBefore(draft.get()), -day));
  checked(X509_gmtime_adj(X509_getm_notAfter(draft.get()), 3650 * day));
  checked(X509_NAME_add_entry_by_txt(X509_get_subject_name(draft.get()), "CN", MBSTRING_UTF8,
                                     reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0));
  checked(X509_set_pubkey(draft.get(), key.get()));
  return draft;
}

using Extensions = std::initializer_list<std::pair<int, const char*>>;

std::string sign_certificate(const CertificateHandle& draft, const CertificateHandle& issuer,
                             const KeyHandle& issuer_key, Extensions extensions) {
  checked(X509_set_issuer_name(draft.get(), X509_get_subject_name(issuer.get())));
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.get(), draft.get(), nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
        checked(X509V3_EXT_conf_nid(nullptr, &context, kind, value)), X509_EXTENSION_free);
    checked(X509_add_ext(draft.get(), extension.get(), -1));
  }
  checked(X509_sign(draft.get(), issuer_key.get(), EVP_sha256()));
  return written_by([&](BIO* out) { return PEM_write_bio_X509(out, draft.get()); });
}

}  // namespace

Credential make_authority(const std::string& name) {
  const auto key = generate_key();
  const auto draft = draft_certificate(name, key);
  return {sign_certificate(draft, draft, key,
                           {{NID_basic_constraints, "critical,CA:TRUE"},
                            {NID_key_usage, "critical,keyCertSign"},
                            {NID_subject_key_identifier, "hash"}}),
          pem_of(key)};
}

Credential issue_certificate(const Credential& authority, const std::string& name) {
  const CertificateHandle issuer(
      checked(PEM_read_bio_X509(reader_of(authority.certificate).get(), nullptr, nullptr, nullptr)),
      X509_free);
  const KeyHandle issuer_key(
      checked(PEM_read_bio_PrivateKey(reader_of(authority.key).get(), nullptr, nullptr, nullptr)),
      EVP_PKEY_free);
  const auto key = generate_key();
  return {sign_certificate(draft_certificate(name, key), issuer, issuer_key,
                           {{NID_basic_constraints, "critical,CA:FALSE"},
                            {NID_key_usage, "critical,digitalSignature"},
                            {NID_ext_key_usage, "serverAuth,clientAuth"},
                            {NID_authority_key_identifier, "keyid"},
                            {NID_subject_alt_name, "IP:127.0.0.1,DNS:localhost"}}),
          pem_of(key)};
}

std::string make_private_key() { return pem_of(generate_key()); }

}  // namespace repool::sandbox
