#include "git/signers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "git/error_text.hpp"
#include "git/signature.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

constexpr std::string_view key_block_start = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
constexpr std::string_view key_block_end = "-----END PGP PUBLIC KEY BLOCK-----";

// Keys are ASCII, so of UTF-16, which PowerShell writes, no more need survive.
std::string without_byte_order_mark(const std::string& text) {
  if (text.starts_with("\xef\xbb\xbf")) return text.substr(3);
  if (!text.starts_with("\xff\xfe")) return text;
  std::string narrow;
  for (std::size_t at = 2; at + 1 < text.size(); at += 2) narrow += text[at + 1] == '\0' ? text[at] : '?';
  return narrow;
}

// Takes the next line off `text`. A block's end also ends one: `cat` may join files that lack a last newline.
std::string_view take_signers_line(std::string_view& text) {
  auto line = text.substr(0, text.find('\n'));
  const bool joined = line.starts_with(key_block_end) && trim(line) != key_block_end;
  if (joined) line = line.substr(0, key_block_end.size());
  text.remove_prefix(std::min(text.size(), line.size() + (joined ? 0 : 1)));
  return trim(line);
}

std::vector<std::string> split_outside_quotes(std::string_view text, std::string_view separators) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (const char letter : text) {
    if (letter == '"') quoted = !quoted;
    if (quoted || separators.find(letter) == std::string_view::npos) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

std::uint32_t big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

// A public key is its type and then its numbers, each after its length.
bool is_ssh_key(std::string_view key, const std::string& type) {
  int fields = 0;
  for (; key.size() >= 4; ++fields) {
    const std::size_t length = big_endian(key.substr(0, 4));
    if (length > key.size() - 4 || (fields == 0 && key.substr(4, length) != type)) return false;
    key.remove_prefix(4 + length);
  }
  return key.empty() && fields > 1;
}

void check_signer_options(const std::string& options) {
  for (const auto& option : split_outside_quotes(lower_case(options), ",")) {
    const auto name = option.substr(0, option.find("=\""));
    const bool takes_value = name == "namespaces" || name == "valid-after" || name == "valid-before";
    if (option != "cert-authority" && !(takes_value && option.ends_with('"'))) {
      throw Error(
          R"(the options are cert-authority, namespaces="...", valid-after="..." and valid-before="...")");
    }
  }
}

// Errors quote nothing, since the wrong file may be a secret one.
std::string ssh_key_of(std::string_view line) {
  if (mentions(line, {"PRIVATE KEY"})) throw Error("this is a private key; give the public one");
  const auto words = split_outside_quotes(line, " \t");
  for (std::size_t type = 0; type <= 2 && type + 1 < words.size(); ++type) {
    auto key = decode_base64(words[type + 1]).value_or("");
    if (!is_ssh_key(key, words[type])) continue;
    if (type == 0)
      throw Error("the key has no name before it; start the line with its owner's email address");
    if (type == 2) check_signer_options(words[1]);
    return key;
  }
  throw Error("expected NAME [OPTIONS] KEY-TYPE KEY, or an OpenPGP key from gpg --export --armor");
}

std::uint32_t armour_checksum(std::string_view bytes) {
  std::uint32_t sum = 0xB704CE;
  for (const char byte : bytes) {
    sum ^= static_cast<std::uint32_t>(static_cast<unsigned char>(byte)) << 16U;
    for (int bit = 0; bit < 8; ++bit) sum = (sum & 0x800000U) != 0 ? (sum << 1U) ^ 0x1864CFBU : sum << 1U;
  }
  return sum;
}

// Takes the rest of an armoured block off `text`, and returns its packets.
std::string take_key_block(std::string_view& text) {
  std::string body;
  std::optional<std::string> checksum;
  for (auto line = take_signers_line(text); line != key_block_end; line = take_signers_line(text)) {
    if (text.empty()) throw Error("the OpenPGP key has no END line");
    if (line.starts_with('=') && line.size() == 5) {
      checksum = decode_base64(line.substr(1));
    } else if (!mentions(line, {":"})) {
      body += line;
    }
  }
  auto packets = decode_base64(body).value_or("");
  if (packets.empty() || (checksum && big_endian(*checksum) != armour_checksum(packets)))
    throw Error("the OpenPGP key is damaged; export it again");
  return packets;
}

// Else the block is a revocation certificate.
bool starts_with_public_key(const std::string& packets) {
  constexpr unsigned public_key_tag = 6;
  const unsigned first = static_cast<unsigned char>(packets.front());
  return ((first & 0x40U) != 0 ? first & 0x3FU : (first >> 2U) & 0x0FU) == public_key_tag;
}

}  // namespace

Signers::Signers(const std::filesystem::path& file) {
  const auto whole = without_byte_order_mark(read_file(file, std::size_t{16} * 1024 * 1024));
  // gpg disarms the certificate that it writes for each new key, and only its owner should undo that.
  if (whole.find("\n:" + std::string(key_block_start)) != std::string::npos) {
    throw Error(fmt::format(
        "the allowed signers {} hold a revocation certificate that gpg has disarmed; to use it, delete gpg's "
        "notes above it and the colon before its BEGIN line",
        printable(file.string())));
  }
  std::size_t number = 1;
  for (std::string_view rest = whole; !rest.empty();) {
    const auto before = rest;
    const auto line = take_signers_line(rest);
    with_activity(fmt::format("use line {} of the allowed signers {}", number, file.string()), [&] {
      if (line == key_block_start) {
        openpgp_.push_back(take_key_block(rest));
      } else if (!line.empty() && !line.starts_with('#')) {
        ssh_.push_back({.line_number = number, .line = std::string(line), .key = ssh_key_of(line)});
      }
    });
    number +=
        static_cast<std::size_t>(std::ranges::count(before.substr(0, before.size() - rest.size()), '\n'));
  }
  const auto revocations = std::stable_partition(openpgp_.begin(), openpgp_.end(), starts_with_public_key);
  if (ssh_.empty() && revocations == openpgp_.begin()) {
    throw Error(
        fmt::format("the allowed signers {} hold no key; add a line NAME KEY-TYPE KEY, or an OpenPGP key",
                    printable(file.string())));
  }
}

Verification Signers::check(const std::string& signature, const std::string& data) const {
  constexpr std::size_t largest_signature = std::size_t{64} * 1024;
  if (signature.size() > largest_signature) return {.problem = "its signature is larger than 64 KiB"};
  if (signature.starts_with("-----BEGIN SSH SIGNATURE-----")) return verify_ssh(ssh_, signature, data);
  if (signature.starts_with("-----BEGIN PGP ")) return verify_openpgp(openpgp_, signature, data);
  if (signature.starts_with("-----BEGIN SIGNED MESSAGE-----"))
    return {.problem = "it has an X.509 signature, which is not supported; sign with an SSH or OpenPGP key"};
  return {.problem = "its signature is of no known kind; sign with an SSH or OpenPGP key"};
}

}  // namespace repool::git
