#include "tests/support/harness/harness.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "model/error.hpp"

namespace repool::test {

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "repool-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(const std::string& name, std::string_view content) const {
  auto file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

bool eventually(const std::function<bool()>& condition, Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(20ms);
  }
  return true;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

bool operator==(std::string_view text, const Containing& expected) {
  return text.find(expected.part) != std::string_view::npos;
}

std::ostream& operator<<(std::ostream& out, const Containing& expected) {
  return out << "text containing \"" << expected.part << '"';
}

namespace {

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '_';
}

bool has_name(std::string_view text, std::string_view name) {
  for (auto at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const auto end = at + name.size();
    if ((at == 0 || !is_in_name(text[at - 1])) && (end == text.size() || !is_in_name(text[end]))) return true;
  }
  return false;
}

}  // namespace

bool operator==(std::string_view text, const Naming& expected) {
  return std::ranges::all_of(expected.names,
                             [&](const std::string& name) { return !name.empty() && has_name(text, name); });
}

std::ostream& operator<<(std::ostream& out, const Naming& expected) {
  out << "text naming";
  for (const auto& name : expected.names) out << " \"" << name << '"';
  return out;
}

}  // namespace repool::test

doctest::String doctest::StringMaker<repool::test::Lines>::convert(const repool::test::Lines& lines) {
  std::string text;
  for (const auto& line : lines) text += "\n    " + line;
  return (text + "\n").c_str();
}
