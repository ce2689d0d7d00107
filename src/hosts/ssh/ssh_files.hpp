// What the OpenSSH client wants to find in files, kept so that a killed run leaves no secret behind.
#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>

#include "support/memory_file.hpp"

namespace repool::hosts {

// A private folder for sockets, made on first use.
class SocketFolder {
 public:
  SocketFolder() = default;
  ~SocketFolder();
  SocketFolder(const SocketFolder&) = delete;
  SocketFolder& operator=(const SocketFolder&) = delete;

  std::string new_path();

 private:
  std::once_flag made_;
  std::filesystem::path folder_;
  std::atomic<int> count_ = 0;
};

// For messages. The key of cloud machines is in no secret.
std::string place_of_key(const std::string& secret);

// "TYPE BASE64". Throws for a key that is malformed or has a passphrase; `secret` names it then.
std::string public_key_of(const std::string& private_key, const std::string& secret);

// "TYPE BASE64" as it is, or the key that is in such a certificate. Empty for anything else.
std::string plain_host_key(std::string_view key);

}  // namespace repool::hosts
