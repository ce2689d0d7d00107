#include "sandbox/store/folder.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::sandbox {
namespace {

// Kubernetes' information and warnings, which begin "I1225 " or "W1225 " and would crowd out the cause.
bool is_chatter(const std::string& line) {
  return line.size() > 5 && (line[0] == 'I' || line[0] == 'W') && parse_count(line.substr(1, 4));
}

}  // namespace

std::optional<Folder> find_folder(const std::filesystem::path& dir) {
  if (dir.empty()) return std::nullopt;
  Folder folder{.dir = std::filesystem::absolute(dir)};
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(folder.marker(), ignored)) return std::nullopt;
  constexpr std::size_t longest_marker = 256;
  if (std::filesystem::file_size(folder.marker(), ignored) > longest_marker) return std::nullopt;

  const auto words = split(trim(read_file(folder.marker())), ' ');
  if (words.size() != 2 || (words[1] != "up" && words[1] != "down")) return std::nullopt;
  // The ID becomes part of a path that `down` deletes.
  if (words[0].find_first_not_of("0123456789abcdef") != std::string::npos) return std::nullopt;
  folder.id = words[0];
  folder.taken_down = words[1] == "down";
  return folder;
}

Folder require_folder(const std::filesystem::path& dir) {
  if (auto folder = find_folder(dir)) return *folder;
  throw Error(fmt::format("{} is not a sandbox; to make one, run `repool sandbox up {}`", dir.string(),
                          shell_word(dir.string())));
}

void write_marker(const Folder& folder) {
  write_file(folder.marker(), fmt::format("{} {}\n", folder.id, folder.taken_down ? "down" : "up"));
}

bool is_vacant(const std::filesystem::path& dir) {
  const auto draft = fmt::format(".{}.", Folder{}.marker().string());
  return std::ranges::all_of(std::filesystem::directory_iterator(dir), [&](const auto& entry) {
    return entry.path().filename().string().starts_with(draft);
  });
}

void make_private_folder(const std::filesystem::path& folder) {
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw_system_error("make " + folder.string());
}

void remove_tree(const std::filesystem::path& folder) {
  std::error_code failure;
  std::filesystem::remove_all(folder, failure);
  if (failure) throw Error(fmt::format("cannot delete {}: {}", folder.string(), failure.message()));
}

std::string quote_log(const std::filesystem::path& file) {
  constexpr std::streamoff most_bytes = 16384;
  constexpr std::size_t longest_line = 400;
  constexpr std::ptrdiff_t most_lines = 4;
  std::ifstream input(file, std::ios::binary | std::ios::ate);
  input.seekg(std::max<std::streamoff>(0, std::streamoff(input.tellg()) - most_bytes));
  std::string tail(most_bytes, '\0');
  tail.resize(static_cast<std::size_t>(input.read(tail.data(), most_bytes).gcount()));

  auto lines = split(tail, '\n');
  if (lines.empty()) return fmt::format("{} is empty", file.string());
  if (!std::ranges::all_of(lines, is_chatter)) std::erase_if(lines, is_chatter);
  lines.erase(lines.begin(), lines.end() - std::min(most_lines, std::ssize(lines)));
  for (auto& line : lines) line = log::redact(line).substr(0, longest_line);
  return fmt::format("{} ends: {}", file.string(), printable(join(lines, " | ")));
}

void throw_not_up(const std::filesystem::path& dir) {
  throw Error(fmt::format("the sandbox in {} is not up; run `repool sandbox up {}`", dir.string(),
                          shell_word(dir.string())));
}

}  // namespace repool::sandbox
