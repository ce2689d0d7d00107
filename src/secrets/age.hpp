// The `age` program. Neither an identity nor what it decrypts is written to a file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace repool::secrets {

std::string read_age_identity(const std::filesystem::path& file, std::string_view flag = "--age-identity");

// `encrypted` is armoured or binary, and errors call it `place`.
std::string decrypt_age(const std::string& encrypted, const std::string& identity, const std::string& place);

// By its first bytes.
bool is_age_encrypted(std::string_view content);
// For a file of any size. Nothing if it is not encrypted to this identity, which errors call `flag`.
std::optional<std::string> decrypt_age_file(const std::filesystem::path& file, const std::string& identity,
                                            std::string_view flag);

// Throws unless `age` is installed.
void require_age();
// Throws unless it can encrypt to this public key.
void check_age_recipient(const std::string& recipient);

}  // namespace repool::secrets
