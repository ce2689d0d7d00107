// What every test program shares: doctest, scratch folders, and waiting on a condition.
#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"

namespace repool::test {

// A new folder that is deleted, with all in it, when this goes out of scope.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Writes a file below this folder, making its parents, and returns its path.
  std::filesystem::path write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

// Whether `condition` came true. The limit is generous: it ends a hung test and measures nothing.
bool eventually(const std::function<bool()>& condition, Duration limit = std::chrono::seconds(90));

// The message of what `action` throws, or "(nothing was thrown)".
std::string error_of(const std::function<void()>& action);

// CHECK(text == Containing{"part"}) prints both sides when it fails.
struct Containing {
  std::string part;
};
bool operator==(std::string_view text, const Containing& expected);
std::ostream& operator<<(std::ostream& out, const Containing& expected);

// CHECK(text == Naming{"shop/db", "pv-1"}) holds if each is there as a whole name, so not in "pv-10".
struct Naming {
  Naming(std::initializer_list<std::string> all) : names(all) {}
  std::vector<std::string> names;
};
bool operator==(std::string_view text, const Naming& expected);
std::ostream& operator<<(std::ostream& out, const Naming& expected);

using Lines = std::vector<std::string>;

}  // namespace repool::test

template <>
struct doctest::StringMaker<repool::test::Lines> {
  static String convert(const repool::test::Lines& lines);
};
