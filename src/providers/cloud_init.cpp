#include "providers/cloud_init.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>

#include "model/error.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"

namespace repool::providers {
namespace {

constexpr const char* host_key_label = "repool.dev/host-key";
constexpr const char* key_type = "ssh-ed25519";
constexpr std::size_t key_size = 32;

struct KeyPair {
  std::string public_half;
  std::string private_half;
};

KeyPair make_key_pair() {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const auto half = [&](auto read) {
    std::array<unsigned char, key_size> bytes{};
    auto size = bytes.size();
    if (!key || read(key.get(), bytes.data(), &size) != 1) throw Error("OpenSSL cannot make an Ed25519 key");
    return std::string(bytes.begin(), bytes.end());
  };
  return {half(EVP_PKEY_get_raw_public_key), half(EVP_PKEY_get_raw_private_key)};
}

// SSH's encodings, for sizes below 65,536.
std::string wire_number(std::size_t number) {
  return {0, 0, static_cast<char>(number / 256), static_cast<char>(number % 256)};
}
std::string wire_text(const std::string& text) { return wire_number(text.size()) + text; }

std::string public_blob(const std::string& public_half) {
  return wire_text(key_type) + wire_text(public_half);
}

std::string public_line(const std::string& public_half) {
  return fmt::format("{} {}", key_type, encode_base64(public_blob(public_half)));
}

// As OpenSSH's PROTOCOL.key has it. ssh-keygen could write it only to a disk.
std::string private_file_body(const KeyPair& key) {
  auto secret = wire_number(0) + wire_number(0) + public_blob(key.public_half) +
                wire_text(key.private_half + key.public_half) + wire_text("");
  for (char padding = 1; secret.size() % 8 != 0; ++padding) secret += padding;
  return encode_base64(std::string("openssh-key-v1") + '\0' + wire_text("none") + wire_text("none") +
                       wire_text("") + wire_number(1) + wire_text(public_blob(key.public_half)) +
                       wire_text(secret));
}

// A label's value has at most 63 of fewer characters than Base64, and a letter or digit at each end.
std::string label_of(const std::string& public_half) {
  auto text = encode_base64(public_half);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  text.back() = 'k';
  return 'k' + text;
}

}  // namespace

CloudInit make_first_login(const std::string& public_key) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter != '"' && letter != '\\'; };
  if (!std::ranges::all_of(public_key, is_plain)) throw Error("the SSH key's public half is malformed");
  const auto key = make_key_pair();
  const auto body = private_file_body(key);
  log::add_secret(body);
  auto user_data = fmt::format(R"(#cloud-config
{{"disable_root": false, "ssh_pwauth": false, "ssh_authorized_keys": ["{}"], "ssh_deletekeys": true,
 "ssh_keys": {{"ed25519_public": "{}",
  "ed25519_private": "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----\n"}}}}
)",
                               public_key, public_line(key.public_half), body);
  return {std::move(user_data), {{host_key_label, label_of(key.public_half)}}};
}

std::string host_key_in(const StringMap& labels) {
  const auto label = labels.find(host_key_label);
  if (label == labels.end() || label->second.size() < 2) return "";
  auto text = label->second.substr(1);
  text.back() = '=';
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  const auto public_half = decode_base64(text).value_or("");
  return public_half.size() == key_size ? public_line(public_half) : "";
}

}  // namespace repool::providers
