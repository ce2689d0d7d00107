#include "support/certificate.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>

namespace repool {
namespace {

std::string bytes_of(const ASN1_STRING* string) {
  return {ASN1_STRING_get0_data(string), ASN1_STRING_get0_data(string) + ASN1_STRING_length(string)};
}

std::unique_ptr<BIO, decltype(&BIO_free)> reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::unique_ptr<X509, decltype(&X509_free)> next_certificate(BIO* input) {
  return {PEM_read_bio_X509(input, nullptr, nullptr, nullptr), X509_free};
}

void add_name(const GENERAL_NAME& name, CertificateRequest& request) {
  int type = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(&name, &type));
  if (type == GEN_DNS) {
    request.dns_names.push_back(bytes_of(value));
  } else if (type == GEN_IPADD && (ASN1_STRING_length(value) == 4 || ASN1_STRING_length(value) == 16)) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(ASN1_STRING_length(value) == 4 ? AF_INET : AF_INET6, ASN1_STRING_get0_data(value), text.data(),
              text.size());
    request.addresses.emplace_back(text.data());
  } else {
    request.has_other_names = true;
  }
}

CertificateRequest contents_of(X509_REQ* parsed) {
  CertificateRequest request;
  const auto* subject = X509_REQ_get_subject_name(parsed);
  for (int index = 0; index < X509_NAME_entry_count(subject); ++index) {
    const auto* entry = X509_NAME_get_entry(subject, index);
    request.subject.push_back(std::string(OBJ_nid2sn(OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry)))) + "=" +
                              bytes_of(X509_NAME_ENTRY_get_data(entry)));
  }
  std::ranges::sort(request.subject);
  auto* extensions = X509_REQ_get_extensions(parsed);
  int found = -1;
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(X509V3_get_d2i(extensions, NID_subject_alt_name, &found, nullptr)),
      GENERAL_NAMES_free);
  sk_X509_EXTENSION_pop_free(extensions, X509_EXTENSION_free);
  // It is there twice, or cannot be read.
  request.has_other_names = !names && found != -1;
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index)
    add_name(*sk_GENERAL_NAME_value(names.get(), index), request);
  return request;
}

}  // namespace

std::optional<CertificateRequest> parse_certificate_request(const std::string& pem) {
  const auto input = reader_of(pem);
  const std::unique_ptr<X509_REQ, decltype(&X509_REQ_free)> parsed(
      PEM_read_bio_X509_REQ(input.get(), nullptr, nullptr, nullptr), X509_REQ_free);
  std::optional<CertificateRequest> request;
  if (parsed && X509_REQ_verify(parsed.get(), X509_REQ_get0_pubkey(parsed.get())) == 1)
    request = contents_of(parsed.get());
  ERR_clear_error();
  return request;
}

std::string common_name_of(const std::string& pem) {
  const auto certificate = next_certificate(reader_of(pem).get());
  ERR_clear_error();
  if (!certificate) return "";
  const auto* subject = X509_get_subject_name(certificate.get());
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  return index < 0 ? "" : bytes_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
}

bool is_key_of(const std::string& key_pem, const std::string& certificate_pem) {
  const auto certificate = next_certificate(reader_of(certificate_pem).get());
  // Or OpenSSL would ask on the terminal.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(reader_of(key_pem).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  const bool fits = certificate && key && X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  return fits;
}

std::optional<Time> earliest_expiry(const std::string& pem) {
  const auto input = reader_of(pem);
  std::optional<Time> earliest;
  while (const auto certificate = next_certificate(input.get())) {
    std::tm parts{};
    if (ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &parts) != 1) continue;
    const Time expiry{std::chrono::seconds(timegm(&parts))};
    earliest = std::min(earliest.value_or(expiry), expiry);
  }
  // The end of the input is noted as an error, which libcurl would take for its own.
  ERR_clear_error();
  return earliest;
}

}  // namespace repool
