// The `age` program. Neither an identity nor what it decrypts is written to a file.
#pragma once

#include <filesystem>
#include <string>

namespace repool::secrets {

std::string read_age_identity(const std::filesystem::path& file);

// `encrypted` is armoured or binary, and errors call it `place`.
std::string decrypt_age(const std::string& encrypted, const std::string& identity, const std::string& place);

// Throws unless `age` is installed.
void require_age();
// Throws unless it can encrypt to this public key.
void check_age_recipient(const std::string& recipient);

}  // namespace repool::secrets
