// Finds the values that `secretRef`s stand for. Each is hidden from the log, and no error quotes one.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/cloud.hpp"
#include "model/host.hpp"
#include "model/node_metadata.hpp"
#include "secrets/folder.hpp"
#include "secrets/variables.hpp"

namespace repool::secrets {

struct Options {
  std::filesystem::path folder;  // Or one file of Secret documents.
  Variables variables;
  std::filesystem::path age_identity;
};

// One commit of the repository.
struct Committed {
  std::vector<std::string> folders;  // Those whose secrets/ is looked in, in order. "." is the root.
  // Nothing if there is no such file.
  std::function<std::optional<std::string>(const std::string& path)> read;
  std::set<std::string> in_the_clear;  // The Secrets among the manifests, which are not used.
};

// May be used from several threads. It reads nothing until it is asked, and then only once.
class Resolver {
 public:
  explicit Resolver(Options options) : options_(std::move(options)), folder_(options_.folder) {}

  // Forgets the values that it has found, as the new commit may have others.
  void use(Committed commit);

  // From the folder, else the variables, else the commit. Throws Error if it is in none, naming every place,
  // or if the first that has it cannot be used.
  std::string value(const SecretRef& secret, const std::string& key);
  // Its `privatekey`, in the form that ssh reads.
  std::string private_key(const SecretRef& secret);
  // The keys of its type's Secret, with those of the optional ones that are there. A value of one line has no
  // line break at its end. Throws Error, naming every key that is missing.
  StringMap credentials(const CloudProvider& provider);

 private:
  std::optional<Found> look_up(const SecretRef& secret, const std::string& key,
                               std::vector<std::string>& looked);
  [[noreturn]] void throw_missing(const SecretRef& secret, const std::vector<std::string>& keys,
                                  const std::vector<std::string>& looked);
  Found find(const SecretRef& secret, const std::string& key);
  std::optional<Found> search(const SecretRef& secret, const std::string& key,
                              std::vector<std::string>& looked);
  std::optional<Found> search_commit(const std::string& name, const std::string& key,
                                     std::vector<std::string>& looked);

  Options options_;
  std::mutex mutex_;
  Folder folder_;
  Committed commit_;
  std::optional<std::string> identity_;
  std::map<std::pair<SecretRef, std::string>, Found> found_;
};

// The file of --ssh-key, as `Resolver::private_key` would give it. It may be a pipe, so read it once.
std::string read_private_key(const std::filesystem::path& file);

// "NAMESPACE/NAME", or the name alone.
std::string to_string(const SecretRef& secret);

}  // namespace repool::secrets
