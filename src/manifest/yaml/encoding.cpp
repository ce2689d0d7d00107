#include "manifest/yaml/encoding.hpp"

#include <fmt/format.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <iterator>

namespace repool::manifest {
namespace {

enum class Encoding { Utf8, Utf16Little, Utf16Big };

// Without a byte-order mark, YAML tells the encoding by the zero byte of the first character, which is ASCII.
Encoding encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return Encoding::Utf16Little;
  if (bytes.starts_with("\xfe\xff")) return Encoding::Utf16Big;
  if (bytes.size() < 2 || (bytes[0] == '\0') == (bytes[1] == '\0')) return Encoding::Utf8;
  return bytes[0] == '\0' ? Encoding::Utf16Big : Encoding::Utf16Little;
}

// Half a character comes out as broken UTF-8, so that one check finds the faults of both encodings.
std::string from_utf16(std::string_view bytes, Encoding encoding) {
  const std::size_t high_byte = encoding == Encoding::Utf16Big ? 0 : 1;
  const auto byte_at = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
  std::u16string units;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2)
    units += static_cast<char16_t>(byte_at(at + high_byte) * 256 + byte_at(at + 1 - high_byte));
  std::string text;
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::exception&) {
    return text + '\xff';
  }
  if (bytes.size() % 2 != 0) text += '\xff';
  return text;
}

// Files that were joined with `cat` have a byte-order mark at the start of a later line too.
std::string with_plain_lines(std::string_view raw) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string text;
  text.reserve(raw.size() + 1);
  if (raw.ends_with('\x1a')) raw.remove_suffix(1);  // The end-of-file mark of DOS.
  while (!raw.empty()) {
    while (raw.starts_with(byte_order_mark)) raw.remove_prefix(byte_order_mark.size());
    std::size_t length = 0;
    while (length < raw.size() && raw[length] != '\n' && raw[length] != '\r') ++length;
    text.append(raw.data(), length).push_back('\n');
    raw.remove_prefix(length);
    raw.remove_prefix(raw.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, raw.size()));
  }
  return text;
}

}  // namespace

void decode(std::string_view bytes, Source& source) {
  const auto encoding = encoding_of(bytes);
  const bool is_utf8 = encoding == Encoding::Utf8;
  source.text = is_utf8 ? with_plain_lines(bytes) : with_plain_lines(from_utf16(bytes, encoding));
  const std::string_view text = source.text;

  if (const auto valid = valid_utf8_length(text); valid < text.size()) {
    throw Unreadable(position_at(source, valid), is_utf8 ? "broken UTF-8" : "broken UTF-16",
                     "The file is in another encoding, or was cut short. Save it as UTF-8.");
  }
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_control(text[at]) || text[at] == '\n' || text[at] == '\t') continue;
    throw Unreadable(position_at(source, at),
                     fmt::format("control character U+{:04X} is not allowed", static_cast<int>(text[at])),
                     "Take it out, and save the file as UTF-8 text.");
  }
}

std::size_t valid_utf8_length(std::string_view text) {
  return static_cast<std::size_t>(utf8::find_invalid(text.begin(), text.end()) - text.begin());
}

void append_utf8(std::string& text, char32_t character) {
  utf8::unchecked::append(character, std::back_inserter(text));
}

Position position_at(const Source& source, std::size_t offset) {
  const auto before = std::string_view(source.text).substr(0, offset);
  return {&source, before.size(), 1 + static_cast<int>(std::ranges::count(before, '\n'))};
}

}  // namespace repool::manifest
