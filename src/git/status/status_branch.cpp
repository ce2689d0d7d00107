#include "git/status/status_branch.hpp"

#include <fmt/format.h>

#include "git/error_text.hpp"
#include "git/status_layout.hpp"
#include "git/store.hpp"
#include "status/status_file.hpp"
#include "support/log.hpp"

namespace repool::git {
namespace {

std::string scope_in_words(const std::string& sandbox_id) {
  return sandbox_id.empty() ? "outside any sandbox" : "in the sandbox " + sandbox_id;
}

void expect_record_of(const ClusterRecord& record, const std::string& cluster, const std::string& sandbox_id,
                      const std::string& path) {
  if (record.name == cluster && record.sandbox == sandbox_id) return;
  throw Error(fmt::format("{} is for the cluster {} {}, but the record is of {} {}", path, cluster,
                          scope_in_words(sandbox_id), record.name, scope_in_words(record.sandbox)));
}

// The tree of a status commit, and the changes that make the next one.
class StatusTree {
 public:
  // Without a tip, there is no branch yet.
  StatusTree(const Store& store, const std::string& tip)
      : store_(store),
        root_(tip.empty() ? store.empty_tree() : store.tree(*git_commit_tree_id(store.commit(tip).get()))) {}

  const TreeHandle& root() const { return root_; }

  Recorded records(const std::string& sandbox_id) const {
    Recorded all;
    for (const auto& cluster : clusters(sandbox_id)) all[cluster] = record(sandbox_id, cluster);
    return all;
  }

  // Returns whether that changed anything.
  bool put(const std::string& sandbox_id, const std::string& cluster,
           const std::optional<std::string>& content) {
    const auto path = record_path(sandbox_id, cluster);
    if (file(path) == content) return false;
    root_ = store_.with_file(root_, path, content);
    return true;
  }

  void write_readmes(const std::string& sandbox_id, const ReadmeText& text_of) {
    if (!sandbox_id.empty()) write_readme(sandbox_id, text_of);
    if (sandbox_id.empty() || !entry("README.md")) write_readme("", text_of);
  }

 private:
  EntryHandle entry(const std::string& path) const { return tree_entry(root_, path); }

  std::optional<std::string> file(const std::string& path) const {
    const auto found = entry(path);
    if (!found) return std::nullopt;
    if (git_tree_entry_type(found.get()) != GIT_OBJECT_BLOB) throw Error(path + " is not a file");
    if (store_.size_of(*git_tree_entry_id(found.get())) > largest_record)
      throw Error(path + " is larger than 64 MiB");
    return store_.blob(*git_tree_entry_id(found.get()));
  }

  std::vector<std::string> clusters(const std::string& sandbox_id) const {
    const auto found = entry(record_folder(sandbox_id));
    if (!found) return {};
    if (git_tree_entry_type(found.get()) != GIT_OBJECT_TREE)
      throw Error(record_folder(sandbox_id) + " is not a folder");
    const auto folder = store_.tree(*git_tree_entry_id(found.get()));
    std::vector<std::string> names;
    for (std::size_t index = 0; index < git_tree_entrycount(folder.get()); ++index) {
      const std::string_view name = git_tree_entry_name(git_tree_entry_byindex(folder.get(), index));
      if (name.ends_with(record_suffix))
        names.emplace_back(name.substr(0, name.size() - record_suffix.size()));
    }
    return names;
  }

  ClusterRecord record(const std::string& sandbox_id, const std::string& cluster) const {
    const auto path = record_path(sandbox_id, cluster);
    auto decoded = report::decode_record(file(path).value_or(""), path);
    expect_record_of(decoded, cluster, sandbox_id, path);
    return decoded;
  }

  void write_readme(const std::string& sandbox_id, const ReadmeText& text_of) {
    const auto names = clusters(sandbox_id);
    const auto path = sandbox_id.empty() ? "README.md" : record_folder(sandbox_id) + "/README.md";
    if (names.empty() && !sandbox_id.empty()) {
      if (entry(path)) root_ = store_.with_file(root_, path, std::nullopt);
      return;
    }
    Recorded shown;
    for (const auto& cluster : names) {
      try {
        shown.emplace(cluster, record(sandbox_id, cluster));
      } catch (const CacheDamaged&) {
        throw;
      } catch (const Error& error) {
        // Another cluster's damaged record must not keep ours from being saved.
        log::warning(fmt::format("leaving {} out of the status table: {}", cluster, error.what()));
      }
    }
    root_ = store_.with_file(root_, path, text_of(shown));
  }

  const Store& store_;
  TreeHandle root_;
};

}  // namespace

Recorded StatusBranch::read() const {
  Recorded records;
  const auto read_with = [&](const Deadlines& deadlines) {
    remote_->status_cache().use(deadlines, [&](const Store& store) {
      records = StatusTree(store, remote_->download(store, std::string(status_ref), deadlines))
                    .records(sandbox_id_);
    });
  };
  with_activity("read the branch repool/status of " + remote_->url(), [&] {
    if (remote_->leases_held > 0) {
      remote_->persist(read_with);
    } else {
      read_with(remote_->usual_deadlines());
    }
  });
  return records;
}

void StatusBranch::write(const std::string& cluster, const std::optional<ClusterRecord>& record,
                         const std::string& message, const std::function<void(const Listing&)>& confirm) {
  const std::string ref(status_ref);
  const auto content = record ? std::optional(report::encode_record(*record)) : std::nullopt;
  const auto commit_to = [&](const Store& store, const Deadlines& deadlines) {
    remote_->update(store, ref, History::Extended, deadlines, [&](const Listing& listing) -> Verdict {
      const auto tip = listing.id_of(ref);
      if (!tip.empty() && !store.has(tip) && remote_->download(store, ref, deadlines) != tip) {
        return {Verdict::Action::LookAgain};
      }
      confirm(listing);
      StatusTree tree(store, tip);
      // This is also what a second attempt finds if only the reply to the first was lost.
      if (!tree.put(sandbox_id_, cluster, content)) return {Verdict::Action::Leave};
      if (readme_) tree.write_readmes(sandbox_id_, readme_);
      return {Verdict::Action::Set, store.write_commit(tree.root(), tip, message)};
    });
  };
  with_activity(fmt::format("write the status of {} to {}", cluster, remote_->url()), [&] {
    if (record) expect_record_of(*record, cluster, sandbox_id_, record_path(sandbox_id_, cluster));
    remote_->persist([&](const Deadlines& deadlines) {
      // Taking turns only spares our own threads a race, so one that waits too long goes ahead.
      std::unique_lock turn(turn_, std::defer_lock);
      deadlines.wait_for([&] { return turn.try_lock(); });
      remote_->status_cache().use(deadlines, [&](const Store& store) { commit_to(store, deadlines); });
    });
  });
}

}  // namespace repool::git
