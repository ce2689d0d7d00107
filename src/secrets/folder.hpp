// What --secrets names: files as Kubernetes mounts a Secret, and Secret documents.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/host.hpp"

namespace repool::secrets {

struct Found {
  std::string value;
  std::string place;  // As messages name it.
};

// A Secret document.
struct Document {
  SecretRef secret;
  std::string place;
  std::map<std::string, std::optional<std::string>> values;  // Nothing where it is not Base64, or not text.
  bool encrypted = false;                                    // By SOPS.
};

class Folder {
 public:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  // Adds each place in which it is not to `looked`. Throws if it is there, but cannot be read.
  std::optional<Found> find(const SecretRef& secret, const std::string& key,
                            std::vector<std::string>& looked);

 private:
  void read_documents();
  std::optional<Found> find_in_documents(const SecretRef& secret, const std::string& key,
                                         std::vector<std::string>& remarks) const;

  std::filesystem::path path_;
  bool read_ = false;
  std::vector<Document> documents_;
  std::vector<std::string> unreadable_;
};

}  // namespace repool::secrets
