#include "secrets/age.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "model/error.hpp"
#include "model/text.hpp"
#include "secrets/key_text.hpp"
#include "support/memory_file.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"

namespace repool::secrets {
namespace {

constexpr Duration age_limit = 1min;
constexpr std::string_view no_match = "no identity matched";

// In our own words, since age quotes what it cannot parse.
std::string decryption_fault(const std::string& errors, std::string_view flag) {
  const auto says = [&](std::string_view words) { return errors.find(words) != std::string::npos; };
  if (says("passphrase")) return "a passphrase is needed, and repool asks for none";
  if (says(no_match)) return fmt::format("it is not encrypted to any key of {}", flag);
  if (says("plugin")) return fmt::format("the plugin of {} failed", flag);
  if (says("reading \"-\"")) return fmt::format("{} holds no age identity or SSH private key", flag);
  return "it is damaged";
}

}  // namespace

std::string read_age_identity(const std::filesystem::path& file, std::string_view flag) {
  // The mistake that would put the key itself into the message below.
  if (file.string().find("AGE-SECRET-KEY-") != std::string::npos ||
      file.string().find("PRIVATE KEY-----") != std::string::npos)
    throw Error(fmt::format("{} takes the name of a file, not the key itself", flag));
  const auto bytes = read_file(file);
  return tidy_lines(bytes).value_or(bytes);
}

std::string decrypt_age(const std::string& encrypted, const std::string& identity, const std::string& place) {
  const bool binary = encrypted.starts_with("age-encryption.org/");
  const auto content = binary ? encrypted : tidy_lines(encrypted).value_or("");
  if (!is_age_encrypted(content)) throw Error(place + " is not encrypted with age");
  require_age();
  // The identity takes its input, and it inherits no descriptor.
  const MemoryFile file(content);
  auto result = run_process({{"age", "--decrypt", "--identity", "-", file.path()}}, age_limit, identity);
  if (result.exit_code != 0)
    throw Error(
        fmt::format("cannot decrypt {}: {}", place, decryption_fault(result.errors, "--age-identity")));
  return std::move(result.output);
}

bool is_age_encrypted(std::string_view content) {
  return content.starts_with("age-encryption.org/") ||
         content.starts_with("-----BEGIN AGE ENCRYPTED FILE-----");
}

std::optional<std::string> decrypt_age_file(const std::filesystem::path& file, const std::string& identity,
                                            std::string_view flag) {
  require_age();
  Process age({{"age", "--decrypt", "--identity", "-", std::filesystem::absolute(file).string()}});
  age.write(identity, age_limit);
  age.close_input();
  std::string content;
  content.reserve(std::filesystem::file_size(file));
  std::string piece(65536, '\0');
  while (const auto size = age.read(piece.data(), piece.size(), age_limit)) content.append(piece, 0, size);
  if (age.wait(age_limit) == 0) return content;
  const auto errors = age.errors();
  if (errors.find(no_match) != std::string::npos) return std::nullopt;
  throw Error(fmt::format("cannot decrypt {}: {}", printable(file.string()), decryption_fault(errors, flag)));
}

void require_age() {
  if (!find_program("age")) throw Error("the program age is not on PATH; install the package age");
}

void check_age_recipient(const std::string& recipient) {
  if (!recipient.starts_with("age1") && !recipient.starts_with("ssh-"))
    throw Error("a recipient is a public key, and starts with age1, ssh-ed25519 or ssh-rsa");
  if (run_process({{"age", "--encrypt", "--recipient", recipient}}, age_limit).exit_code != 0)
    throw Error(
        fmt::format("age cannot encrypt to '{}'; check that it was copied whole", printable(recipient)));
}

}  // namespace repool::secrets
