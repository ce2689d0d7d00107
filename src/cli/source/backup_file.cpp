#include "cli/source/backup_file.hpp"

#include <fmt/format.h>

#include <fstream>

#include "model/error.hpp"
#include "model/text.hpp"
#include "secrets/age.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

constexpr const char* identity_flag = "--backup-identity";

std::string first_bytes(const std::filesystem::path& file) {
  std::string bytes(64, '\0');
  std::ifstream input(file, std::ios::binary);
  if (!input) throw_system_error("read " + printable(file.string()));
  input.read(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace

std::string read_backup(const std::filesystem::path& file, const std::filesystem::path& identity,
                        const std::function<std::vector<std::string>()>& ssh_keys) {
  const auto name = printable(file.string());
  std::error_code absent;
  if (std::filesystem::exists(file, absent) && !std::filesystem::is_regular_file(file))
    throw Error(fmt::format("cannot read {}: it is not a regular file", name));
  if (!secrets::is_age_encrypted(first_bytes(file))) return read_file(file, std::filesystem::file_size(file));
  const auto keys =
      identity.empty() ? ssh_keys() : std::vector{secrets::read_age_identity(identity, identity_flag)};
  for (const auto& key : keys) {
    if (auto archive = secrets::decrypt_age_file(file, key, identity_flag)) return std::move(*archive);
  }
  throw Error(
      identity.empty()
          ? fmt::format("cannot decrypt {}: it is not encrypted to a control host's SSH key; give "
                        "the key of its --backup-recipient as {}",
                        name, identity_flag)
          : fmt::format("cannot decrypt {}: it is not encrypted to any key of {}", name, identity_flag));
}

}  // namespace repool::cli
