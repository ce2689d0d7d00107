// From the bytes that an editor saved to clean UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "manifest/yaml/source.hpp"

namespace repool::manifest {

// Sets `source.text` from UTF-8 or UTF-16, with or without byte-order marks and with any line ending.
// Throws Unreadable for broken encodings and control characters; the text is set even then.
void decode(std::string_view bytes, Source& source);

// The length of the valid UTF-8 that `text` starts with.
std::size_t valid_utf8_length(std::string_view text);
void append_utf8(std::string& text, char32_t character);

inline bool is_control(char byte) { return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f; }

inline bool is_high_surrogate(char32_t unit) { return unit >= 0xd800 && unit <= 0xdbff; }
inline bool is_low_surrogate(char32_t unit) { return unit >= 0xdc00 && unit <= 0xdfff; }
inline char32_t join_surrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high - 0xd800) << 10U) + (low - 0xdc00);
}

Position position_at(const Source& source, std::size_t offset);

}  // namespace repool::manifest
