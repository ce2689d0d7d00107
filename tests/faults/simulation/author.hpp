// Writes random manifests, each a small edit of the one before.
#pragma once

#include <string>
#include <utility>

#include "tests/faults/simulation/dice.hpp"
#include "tests/support/fakes/manifests.hpp"

namespace repool::test {

class Author {
 public:
  explicit Author(Dice& dice);

  Desired manifest() const;
  // The same cluster with one compute pool of its own, as a copy that somebody has edited.
  Desired rival_manifest() const {
    return at(draft_.version, {draft_.pools.front(), compute("rival", 1)}, draft_.policy);
  }
  // Says what kind of edit it was.
  const char* edit();
  bool revert();
  // Returns the new name.
  std::string rename_compute_pool();

  // What the docs tell a person to do.
  void restore_newest_version() { draft_.version = newest_version_; }
  // Returns whether there was one.
  bool drop_bad_setting() { return std::exchange(draft_.has_bad_setting, false); }
  void replace_host(const std::string& endpoint);

  bool has_had_hosts() const { return hosts_named_ > 0; }

 private:
  struct Draft {
    Version version = older;
    std::vector<Pool> pools;  // The control pool, a compute pool, and perhaps another.
    Policy policy;
    bool has_bad_setting = false;
    bool encrypts_secrets = false;
  };

  Pool new_pool(Role role, int count, bool on_hosts);
  std::string new_host() { return "host" + std::to_string(++hosts_named_); }
  void resize(Pool& pool, int count);
  Pool& compute_pool();
  void edit_policy();
  const char* try_edit();

  Dice& dice_;
  Draft draft_;
  std::vector<Draft> history_;
  Version newest_version_ = older;
  int names_ = 0;
  int hosts_named_ = 0;
};

// One line, for a story.
std::string summary(const Desired& desired);

}  // namespace repool::test
