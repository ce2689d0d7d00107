#include "git/tree_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "git/store.hpp"
#include "model/text.hpp"

namespace repool::git {
namespace {

// A small commit can unfold into a vast tree, since one subtree may be named many times.
constexpr std::size_t most_tree_entries = 1'000'000;
constexpr std::size_t most_source_bytes = std::size_t{256} * 1024 * 1024;
constexpr std::size_t longest_tree_path = 4096;
constexpr int most_link_hops = 40;

struct TreeEntry {
  std::string name;
  git_filemode_t mode = GIT_FILEMODE_TREE;
  git_oid oid{};
};

// Where a path leads: the entries from the root down, with no link among them.
struct TreePlace {
  std::vector<TreeEntry> trail;
  std::string problem;  // Why it leads nowhere.

  const TreeEntry& entry() const { return trail.back(); }
  bool is_folder() const { return problem.empty() && entry().mode == GIT_FILEMODE_TREE; }
  std::string real_path() const {
    std::string path;
    for (const auto& step : trail) path += step.name + '/';
    return path;
  }
};

TreeEntry copy_of(const git_tree_entry* entry) {
  return {git_tree_entry_name(entry), git_tree_entry_filemode(entry), *git_tree_entry_id(entry)};
}

// Git's own commands commit no other, but a tree can be written by other means.
bool is_safe_to_write(const std::string& name) {
  return !name.empty() && name != "." && name != ".." && lower_case(name) != ".git" &&
         name.find('/') == std::string::npos;
}

class TreeReader {
 public:
  explicit TreeReader(const Store& store) : store_(store) {}

  std::vector<SourceFile> read(const git_oid& root, const std::string& path) {
    const auto start = follow({.trail = {{.oid = root}}}, path);
    if (!start.problem.empty()) throw Error(start.problem + "; check --path");
    visit(path, start);
    // Links come last, so that a file goes by its own path where it can.
    while (!folders_.empty() || !links_.empty()) {
      const bool is_link = folders_.empty();
      auto& queue = is_link ? links_ : folders_;
      const auto next = std::move(queue.front());
      queue.pop_front();
      if (is_link) {
        visit(next.shown, next.place);
      } else {
        list(next);
      }
    }
    std::ranges::sort(files_, {}, &SourceFile::path);
    return std::move(files_);
  }

  std::vector<SourceFile> read_all(const git_oid& root, const std::string& folder) {
    const auto start = follow({.trail = {{.oid = root}}}, folder);
    if (!start.problem.empty()) throw Error(start.problem);
    if (!start.is_folder()) throw Error("it is a file, not a folder");
    return read_below(start.entry().oid);
  }

  std::vector<SourceFile> read_below(const git_oid& folder) {
    entries_ = 0;
    std::deque<TreeEntry> folders{{.oid = folder}};  // Each is named by its path and a slash.
    for (; !folders.empty(); folders.pop_front()) {
      const auto tree = store_.tree(folders.front().oid);
      for (std::size_t index = 0; index < git_tree_entrycount(tree.get()); ++index)
        take(folders.front().name, copy_of(git_tree_entry_byindex(tree.get(), index)), folders);
    }
    std::ranges::sort(files_, {}, &SourceFile::path);
    return std::move(files_);
  }

  SourceFile read_named(const git_oid& root, const std::string& from, const std::string& name) {
    auto place = follow({.trail = {{.oid = root}}}, from);
    if (!place.problem.empty()) return {.problem = place.problem};
    place.trail.pop_back();
    const auto plain = (std::filesystem::path(place.real_path().substr(1)) / name).lexically_normal();
    if (name.starts_with('/') || (!plain.empty() && *plain.begin() == ".."))
      return {.problem = "it leads out of the repository"};
    place = follow(std::move(place), name);
    if (!place.problem.empty()) return {.problem = place.problem};
    if (place.is_folder()) return read_named_folder(place.entry().oid);
    const auto path = place.real_path();
    return load(path.substr(1, path.size() - 2), place.entry().oid);
  }

  std::string id_at(const git_oid& root, const std::string& path) {
    const auto place = follow({.trail = {{.oid = root}}}, path);
    return place.problem.empty() ? to_id(place.entry().oid) : "";
  }

  bool has(const git_oid& root, const std::string& path) {
    TreePlace place{.trail = {{.oid = root}}};
    for (const auto& name : split(path, '/')) {
      if (!place.problem.empty() || name == ".") break;
      if (!place.is_folder()) return false;
      if (git_tree_entry_byname(store_.tree(place.entry().oid).get(), name.c_str()) == nullptr) return false;
      place = follow(std::move(place), name);
    }
    return true;
  }

 private:
  struct Pending {
    std::string shown;
    TreePlace place;
  };

  SourceFile read_named_folder(const git_oid& folder) {
    try {
      auto files = read_below(folder);
      return {.problem = "it is a folder", .folder_files = std::move(files)};
    } catch (const CacheDamaged&) {
      throw;
    } catch (const Error& error) {
      return {.problem = error.what()};
    }
  }

  TreePlace follow(TreePlace place, const std::string& path) {
    std::vector<std::string> rest;  // The next step is last.
    const auto prepend = [&](const std::string& more) {
      const auto steps = split(more, '/');
      rest.insert(rest.end(), steps.rbegin(), steps.rend());
    };
    prepend(path);
    for (int hops = 0; !rest.empty() && place.problem.empty();) {
      step(place, rest.back());
      rest.pop_back();
      if (!place.problem.empty() || place.entry().mode != GIT_FILEMODE_LINK) continue;
      const auto link = place.entry().oid;
      const auto target = store_.size_of(link) <= longest_tree_path ? store_.blob(link) : "/";
      place.trail.pop_back();
      if (target.starts_with('/')) place.problem = "a symbolic link leads out of the repository";
      if (++hops > most_link_hops) place.problem = "symbolic links lead in a circle";
      prepend(target);
    }
    return place;
  }

  void step(TreePlace& place, const std::string& name) {
    count_entry();
    if (!place.is_folder()) {
      place.problem = place.entry().name + " is not a folder";
    } else if (name == ".." && place.trail.size() == 1) {
      place.problem = "a symbolic link leads out of the repository";
    } else if (name == "..") {
      place.trail.pop_back();
    } else if (name != ".") {
      const auto folder = store_.tree(place.entry().oid);
      const auto* entry = git_tree_entry_byname(folder.get(), name.c_str());
      if (entry == nullptr) {
        place.problem = fmt::format("there is no file or folder {}{}", place.real_path().substr(1), name);
      } else if (git_tree_entry_filemode(entry) == GIT_FILEMODE_COMMIT) {
        place.problem = name + " is a submodule, and those are not fetched";
      } else {
        place.trail.push_back(copy_of(entry));
      }
    }
  }

  void list(const Pending& folder) {
    const auto tree = store_.tree(folder.place.entry().oid);
    for (std::size_t index = 0; index < git_tree_entrycount(tree.get()); ++index) {
      count_entry();
      const auto entry = copy_of(git_tree_entry_byindex(tree.get(), index));
      const bool is_source = is_source_file_name(entry.name);
      const bool may_be_folder = entry.mode == GIT_FILEMODE_TREE || entry.mode == GIT_FILEMODE_LINK;
      if (is_hidden_name(entry.name) || !(is_source || may_be_folder)) continue;
      auto shown = folder.shown == "." ? entry.name : folder.shown + '/' + entry.name;
      if (shown.size() > longest_tree_path) throw Error("its folders are nested too deeply");
      auto place = follow(folder.place, entry.name);
      if (entry.mode != GIT_FILEMODE_LINK) {
        visit(shown, place);
      } else if (is_source || place.is_folder()) {
        links_.push_back({std::move(shown), std::move(place)});
      }
    }
  }

  void visit(const std::string& shown, const TreePlace& place) {
    if (!place.problem.empty()) {
      files_.push_back({.path = shown, .problem = place.problem, .seems_foreign = true});
    } else if (seen_.insert(place.real_path()).second) {
      if (place.is_folder()) {
        folders_.push_back({shown, place});
      } else {
        files_.push_back(load(shown, place.entry().oid));
      }
    }
  }

  void take(const std::string& prefix, const TreeEntry& entry, std::deque<TreeEntry>& folders) {
    const auto path = prefix + entry.name;
    if (++entries_ > most_folder_entries) throw Error("it holds more than 10,000 files and folders");
    if (path.size() > longest_tree_path) throw Error("its folders are nested too deeply");
    if (!is_safe_to_write(entry.name))
      throw Error(fmt::format("it holds {}, which Git would not check out", printable(path)));
    if (entry.mode == GIT_FILEMODE_TREE) {
      folders.push_back({.name = path + '/', .oid = entry.oid});
    } else if (entry.mode == GIT_FILEMODE_LINK) {
      files_.push_back({.path = path, .problem = "it is a symbolic link; commit the file itself"});
    } else if (entry.mode == GIT_FILEMODE_COMMIT) {
      files_.push_back({.path = path, .problem = "it is a submodule, and those are not fetched"});
    } else {
      files_.push_back(load(path, entry.oid));
      if (bytes_ > most_folder_bytes) throw Error("it holds more than 64 MiB");
    }
  }

  SourceFile load(const std::string& path, const git_oid& oid) {
    const auto size = store_.size_of(oid);
    if (size > largest_source_file) {
      return {.path = path,
              .problem = fmt::format("it is larger than {} MiB", largest_source_file >> 20U),
              .seems_foreign = size > largest_searched_file || !mentions_our_kinds(store_.blob(oid))};
    }
    bytes_ += size;
    if (bytes_ > most_source_bytes) throw Error("it holds more than 256 MiB of YAML and JSON; narrow --path");
    auto content = store_.blob(oid);
    if (content.starts_with("version https://git-lfs.github.com/spec/")) {
      return {.path = path,
              .problem = "it is stored in Git LFS, which is not fetched; commit the file itself",
              .seems_foreign = true};
    }
    return {.path = path, .content = std::move(content)};
  }

  void count_entry() {
    if (++entries_ > most_tree_entries) throw Error("it holds too many files and folders; narrow --path");
  }

  const Store& store_;
  std::deque<Pending> folders_;
  std::deque<Pending> links_;
  std::set<std::string> seen_;
  std::vector<SourceFile> files_;
  std::size_t entries_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

std::vector<SourceFile> read_source_files(const Store& store, const git_oid& tree, const std::string& path) {
  return TreeReader(store).read(tree, path);
}

std::vector<SourceFile> read_all_files(const Store& store, const git_oid& tree, const std::string& folder) {
  return TreeReader(store).read_all(tree, folder);
}

SourceFile read_named_file(const Store& store, const git_oid& tree, const std::string& from,
                           const std::string& name) {
  return TreeReader(store).read_named(tree, from, name);
}

std::string id_in_tree(const Store& store, const git_oid& tree, const std::string& path) {
  return TreeReader(store).id_at(tree, path);
}

bool tree_has_path(const Store& store, const git_oid& tree, const std::string& path) {
  return TreeReader(store).has(tree, path);
}

}  // namespace repool::git
