#include "support/base64.hpp"

#include <openssl/evp.h>

#include <cctype>

namespace repool {

std::string encode_base64(std::string_view data) {
  std::string text((data.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(data.data()), static_cast<int>(data.size()));
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](unsigned char letter) { return std::isspace(letter) != 0; });
  const auto unpadded = packed.find_last_not_of('=') + 1;
  const auto padding = packed.size() - unpadded;
  if (packed.size() % 4 != 0 || padding > 2 || packed.find('=') < unpadded) return std::nullopt;
  std::string data(packed.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(data.data()),
                      reinterpret_cast<const unsigned char*>(packed.data()),
                      static_cast<int>(packed.size())) < 0) {
    return std::nullopt;
  }
  data.resize(data.size() - padding);
  return data;
}

}  // namespace repool
