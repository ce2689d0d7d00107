#include "hosts/kubeadm/archive.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <charconv>
#include <map>
#include <numeric>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/certificate.hpp"

namespace repool::hosts {
namespace {

using Files = std::map<std::string, std::string_view>;

constexpr std::size_t block = 512;
// What the API server puts before a Secret that it has encrypted with the key of encryption.sh.
constexpr std::string_view encrypted_mark = "k8s:enc:secretbox:v1:repool-1:";

std::string_view text_in(std::string_view field) { return field.substr(0, field.find('\0')); }

std::size_t octal_in(std::string_view field) {
  const auto digits = trim(text_in(field));
  std::size_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 8);
  return number;
}

// The sum of its bytes, with blanks in the place of the checksum.
bool is_header(std::string_view header) {
  const auto sum = [](std::string_view bytes) {
    return std::accumulate(bytes.begin(), bytes.end(), std::size_t{0}, [](std::size_t total, char byte) {
      return total + static_cast<unsigned char>(byte);
    });
  };
  const auto checksum = header.substr(148, 8);
  return octal_in(checksum) == sum(header) - sum(checksum) + sum("        ");
}

Files files_in(std::string_view tar) {
  if (tar.size() < block || !is_header(tar.substr(0, block)))
    throw Error("it is not a backup's archive. A snapshot alone lacks the cluster's keys");
  Files files;
  while (true) {
    if (tar.size() < block) throw Error("it is cut short");
    const auto header = tar.substr(0, block);
    if (header.find_first_not_of('\0') == std::string_view::npos) return files;
    if (!is_header(header)) throw Error("it is damaged");
    const auto size = octal_in(header.substr(124, 12));
    const auto length = block + (size + block - 1) / block * block;
    if (tar.size() < length) throw Error("it is cut short");
    files[std::string(text_in(header.substr(0, 100)))] = tar.substr(block, size);
    tar.remove_prefix(length);
  }
}

std::string_view required(const Files& files, const std::string& name) {
  const auto file = files.find(name);
  if (file == files.end() || file->second.empty()) throw Error("it has no " + name);
  return file->second;
}

// etcd ends a snapshot with the SHA-256 of the rest.
bool is_whole(std::string_view snapshot) {
  constexpr std::size_t hash_size = 32;
  if (snapshot.size() <= hash_size) return false;
  const auto size = snapshot.size() - hash_size;
  return sha256(snapshot.substr(0, size)) == absl::BytesToHexString({snapshot.data() + size, hash_size});
}

}  // namespace

Archive check_archive(std::string tar) {
  const auto files = files_in(tar);
  const auto text_of = [&](const std::string& name) { return std::string(required(files, "pki/" + name)); };
  const auto snapshot = required(files, "snapshot.db");
  if (!is_whole(snapshot)) throw Error("its snapshot is damaged: the checksum differs");
  for (const std::string authority : {"ca", "front-proxy-ca", "etcd/ca"}) {
    if (!is_key_of(text_of(authority + ".key"), text_of(authority + ".crt")))
      throw Error(fmt::format("its pki/{0}.key is not the key of pki/{0}.crt", authority));
  }
  required(files, "pki/sa.key");
  required(files, "pki/sa.pub");
  Archive archive{.digest = sha256(tar),
                  .authority = text_of("ca.crt"),
                  .node = common_name_of(text_of("etcd/peer.crt")),
                  .has_encryption_key = files.contains("pki/encryption.json")};
  if (!archive.has_encryption_key && snapshot.find(encrypted_mark) != std::string_view::npos)
    throw Error("its Secrets are encrypted, and it has no pki/encryption.json");
  archive.tar = std::move(tar);
  return archive;
}

}  // namespace repool::hosts
