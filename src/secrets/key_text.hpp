// Keys as editors, shells and CI services leave them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace repool::secrets {

// In UTF-8, with no byte-order mark, no indentation, and '\n' after every line. Nothing unless it is text.
std::optional<std::string> tidy_lines(std::string_view bytes);

// Throws unless it is a private key in PEM or OpenSSH form, with no passphrase. The message is a predicate:
// "is a public key".
std::string tidy_private_key(std::string_view bytes);

}  // namespace repool::secrets
