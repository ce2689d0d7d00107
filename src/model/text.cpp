#include "model/text.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "model/error.hpp"

namespace repool {
namespace {

struct CodePoint {
  char32_t value;
  std::size_t length;
};

// Abseil's is a type of its own in Debian 12.
absl::string_view for_absl(std::string_view text) { return {text.data(), text.size()}; }

std::optional<CodePoint> first_code_point(std::string_view text) {
  const auto head = text.substr(0, 4);
  const auto* next = head.begin();
  if (utf8::find_invalid(next, head.end()) == next) return std::nullopt;
  const char32_t value = utf8::unchecked::next(next);
  return CodePoint{value, static_cast<std::size_t>(next - head.begin())};
}

bool steers_terminal(char32_t value) {
  return value < 0x20 || (value >= 0x7f && value <= 0x9f) || (value >= 0x2028 && value <= 0x202e) ||
         (value >= 0x2066 && value <= 0x2069);
}

}  // namespace

std::optional<int> parse_count(std::string_view text) {
  int count = 0;
  const auto* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, count);
  if (result.ec != std::errc() || result.ptr != end || text.starts_with('-')) return std::nullopt;
  return count;
}

std::vector<std::string> split(std::string_view text, char separator) {
  return absl::StrSplit(for_absl(text), separator, absl::SkipEmpty());
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string_view trim(std::string_view text) {
  const auto trimmed = absl::StripAsciiWhitespace(for_absl(text));
  return {trimmed.data(), trimmed.size()};
}

std::string lower_case(std::string_view text) { return absl::AsciiStrToLower(for_absl(text)); }

std::string replace_all(std::string text, std::string_view mark, std::string_view value) {
  absl::StrReplaceAll({{for_absl(mark), for_absl(value)}}, &text);
  return text;
}

std::string list_some(const std::vector<std::string>& items, std::size_t most) {
  if (items.size() <= most) return join(items, ", ");
  const auto last = items.begin() + static_cast<std::ptrdiff_t>(most);
  return fmt::format("{} and {} more", fmt::join(items.begin(), last, ", "), items.size() - most);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@+,";
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto point = first_code_point(text);
    if (point && point->value == '\n') {
      shown += "\\n";
    } else if (point && !steers_terminal(point->value)) {
      shown += text.substr(0, point->length);
    } else if (point && point->length > 1) {
      shown += fmt::format("\\u{:04x}", static_cast<unsigned>(point->value));
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(point ? point->length : 1);
  }
  return shown;
}

std::string sha256(std::string_view data) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (EVP_Digest(data.data(), data.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1)
    throw Error("OpenSSL cannot compute a SHA-256; check that its configuration loads a provider");
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace repool
