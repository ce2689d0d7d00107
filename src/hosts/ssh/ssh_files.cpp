#include "hosts/ssh/ssh_files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/process/process.hpp"
#include "support/strings.hpp"

namespace repool::hosts {
namespace {

// A socket's path has to be short, and ssh gives colons, blanks and percent signs a meaning.
std::string parent_for_sockets() {
  for (const char* variable : {"XDG_RUNTIME_DIR", "TMPDIR"}) {
    auto folder = environment(variable).value_or("");
    if (folder.starts_with('/') && folder.size() < 56 && is_made_of(folder, "/._-") &&
        access(folder.c_str(), W_OK) == 0)
      return folder;
  }
  return "/tmp";
}

// Takes one field of SSH's wire format, with its length, off the front. Empty if it is cut short.
std::string_view take_wire_field(std::string_view& data) {
  std::size_t length = 0;
  for (const char byte : data.substr(0, 4)) length = length * 256 + static_cast<unsigned char>(byte);
  if (length + 4 > data.size()) return {};
  const auto field = data.substr(0, length + 4);
  data.remove_prefix(field.size());
  return field;
}

}  // namespace

SocketFolder::~SocketFolder() {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

std::string SocketFolder::new_path() {
  std::call_once(made_, [this] {
    auto name = parent_for_sockets() + "/repool-ssh-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw_system_error("make the folder " + name);
    folder_ = name;
  });
  return folder_ / std::to_string(++count_);
}

std::string place_of_key(const std::string& secret) {
  return secret.empty() ? "--ssh-key" : "secret " + printable(secret);
}

std::string public_key_of(const std::string& private_key, const std::string& secret) {
  const MemoryFile file(private_key);
  const auto result = run_process({{"ssh-keygen", "-y", "-P", "", "-f", file.path()}}, 60s);
  const auto words = split(trim(result.output), ' ');
  if (result.exit_code == 0 && words.size() >= 2) return words[0] + ' ' + words[1];
  const bool locked = result.errors.find("passphrase") != std::string::npos;
  throw Error(fmt::format("cannot use the SSH key in {}: {}", place_of_key(secret),
                          locked ? "it has a passphrase; make a copy without one (ssh-keygen -p)"
                                 : "it is not a private key in OpenSSH's or the PEM format"));
}

std::string plain_host_key(std::string_view key) {
  const auto words = split(trim(key), ' ');
  if (words.size() != 2 || !is_made_of(words[0], "@.-") || !is_made_of(words[1], "+/=")) return "";
  const auto blob = decode_base64(words[1]);
  if (!blob) return "";
  const auto suffix = words[0].find("-cert-v01@openssh.com");
  if (suffix == std::string::npos) return join(words, " ");

  // A certificate has its type, a nonce, and then the fields of the key.
  const auto type = words[0].substr(0, suffix);
  std::string plain = std::string(3, '\0') + static_cast<char>(type.size()) + type;
  std::string_view rest = *blob;
  for (int index = 0; index < (type == "ssh-ed25519" ? 3 : 4); ++index) {
    const auto field = take_wire_field(rest);
    if (field.empty()) return "";
    if (index >= 2) plain += field;
  }
  return type + ' ' + encode_base64(plain);
}

}  // namespace repool::hosts
