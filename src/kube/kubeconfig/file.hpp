// Reads kubeconfig files and merges them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace repool::kube {

// A mapping in a kubeconfig, such as one cluster or one user. A field that is missing or null reads as empty;
// one of the wrong shape throws.
class ConfigSection {
 public:
  ConfigSection(std::shared_ptr<const nlohmann::json> value, std::filesystem::path file, std::string title);

  bool has(const std::string& key) const;
  std::string text(const std::string& key) const;
  bool flag(const std::string& key) const;
  // A relative path is taken from the folder of this section's file.
  std::filesystem::path path(const std::string& key) const;
  std::vector<std::string> texts(const std::string& key) const;
  ConfigSection section(const std::string& key) const;
  std::vector<ConfigSection> sections(const std::string& key) const;
  std::vector<std::string> keys() const;
  const nlohmann::json& json() const { return *value_; }

  ConfigSection titled(std::string title) const { return {value_, file_, std::move(title)}; }
  // Throws, naming the file and this section.
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  const nlohmann::json& list(const std::string& key) const;
  std::string scalar(const nlohmann::json& value, const std::string& key) const;
  ConfigSection child(const nlohmann::json& value, const std::string& key) const;

  std::shared_ptr<const nlohmann::json> value_;
  std::filesystem::path file_;
  std::string title_;
};

using ConfigSections = std::map<std::string, ConfigSection>;

struct Kubeconfig {
  std::string current_context;
  ConfigSections clusters;
  ConfigSections users;
  ConfigSections contexts;
};

// The first file to set the current context, or to define a name, wins.
Kubeconfig read_kubeconfigs(const std::vector<std::filesystem::path>& files);

}  // namespace repool::kube
