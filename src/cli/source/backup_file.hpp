// Opens the file of a backup. What it decrypts stays in memory.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace repool::cli {

// The archive in the file. One that is encrypted is opened with the key in the file `identity`, or, if that
// is empty, with one of `ssh_keys`. Throws if it cannot be read or decrypted.
std::string read_backup(const std::filesystem::path& file, const std::filesystem::path& identity,
                        const std::function<std::vector<std::string>()>& ssh_keys);

}  // namespace repool::cli
