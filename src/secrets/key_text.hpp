// Keys as editors, shells and CI services leave them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace repool::secrets {

// With a line break for each "\n" or "\r\n" that is written out.
std::string with_line_breaks(std::string text);

// In UTF-8, with no byte-order mark, no indentation, and '\n' after every line. Nothing unless it is text.
std::optional<std::string> tidy_lines(std::string_view bytes);

// Throws unless it is a private key in PEM or OpenSSH form, with no passphrase. The message is a predicate:
// "is a public key".
std::string tidy_private_key(std::string_view bytes);

// In UTF-8, with no byte-order mark and no space around it. Only one of several lines ends in '\n'. Throws a
// predicate too.
std::string tidy_credential(std::string_view bytes, bool may_be_long);

// The text of a token's file, in any of the encodings that `tidy_lines` reads.
std::string read_token(const std::filesystem::path& file);

}  // namespace repool::secrets
