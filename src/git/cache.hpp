// A store on disk that threads and processes share, and that fixes and tidies itself.
//
// Objects and refs appear in one step, so its users hold only a shared lock, and a slow one delays nobody.
// Whatever deletes takes the lock alone.
#pragma once

#include <filesystem>
#include <functional>

#include "git/deadline.hpp"

namespace repool::git {

class Store;

class Cache {
 public:
  // What becomes of objects once there are too many files of them.
  enum class Surplus { Repacked, Dropped };

  Cache(std::filesystem::path folder, Surplus surplus) : folder_(std::move(folder)), surplus_(surplus) {}

  // If `action` finds the store damaged, it is run once more, on an empty one.
  void use(const Deadlines& deadlines, const std::function<void(const Store&)>& action) const;
  // Repacking keeps every object, so the commits of pull requests that were dropped or rewritten would gather
  // for ever. This empties a store that has seen many pull requests, unless it is in use.
  void empty_if_outgrown() const;

 private:
  void tidy() const;

  std::filesystem::path folder_;
  Surplus surplus_;
};

}  // namespace repool::git
