// What is where in a sandbox's folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "model/error.hpp"

namespace repool::sandbox {

struct Folder {
  std::filesystem::path dir;  // Absolute.
  std::string id;
  bool taken_down = false;

  std::filesystem::path marker() const { return dir / "repool-sandbox"; }
  // Holds all but the marker. With the ID in its name, it cannot be a user's, or an earlier sandbox's.
  std::filesystem::path data() const { return dir / ("data-" + id); }
  std::filesystem::path machines() const { return data() / "machines"; }
  std::filesystem::path clusters() const { return data() / "clusters"; }
  // A file here, named after a machine, makes that machine unreachable.
  std::filesystem::path unreachable() const { return data() / "unreachable"; }
  std::filesystem::path socket() const { return data() / "supervisor.sock"; }
  std::filesystem::path log() const { return data() / "supervisor.log"; }
  std::filesystem::path supervisor_lock() const { return data() / "supervisor.lock"; }
  std::filesystem::path children_lock() const { return data() / "children.lock"; }
};

// Nothing if `dir` is not a sandbox.
std::optional<Folder> find_folder(const std::filesystem::path& dir);
// Throws if it is not.
Folder require_folder(const std::filesystem::path& dir);
void write_marker(const Folder& folder);

// Whether the folder holds nothing but what an interrupted `write_marker` may leave.
bool is_vacant(const std::filesystem::path& dir);
// Makes one folder, for its owner alone, unless it exists.
void make_private_folder(const std::filesystem::path& folder);
void remove_tree(const std::filesystem::path& folder);

// The last lines of a log, on one line and with the file's name, for an error message.
std::string quote_log(const std::filesystem::path& file);

// Says how to start it.
[[noreturn]] void throw_not_up(const std::filesystem::path& dir);

}  // namespace repool::sandbox
