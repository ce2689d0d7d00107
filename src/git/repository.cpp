#include "git/repository.hpp"

#include <fmt/format.h>

#include "git/ancestry.hpp"
#include "git/error_text.hpp"
#include "git/merge.hpp"
#include "git/remote.hpp"
#include "git/signature.hpp"
#include "git/status_layout.hpp"
#include "git/store.hpp"
#include "git/tree_reader.hpp"
#include "model/text.hpp"
#include "support/strings.hpp"

namespace repool::git {
namespace {

constexpr std::string_view branch_prefix = "refs/heads/";
constexpr std::size_t full_id_length = 40;

bool looks_like_id(const std::string& ref) {
  return ref.size() >= 7 && ref.size() <= full_id_length &&
         ref.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
}

bool is_full_id(const std::string& text) { return looks_like_id(text) && text.size() == full_id_length; }

// The commit that a ref leads to, through any tags.
std::string peeled_id(const Listing& listing, const std::string& ref) {
  const auto peeled = listing.id_of(ref + "^{}");
  return peeled.empty() ? listing.id_of(ref) : peeled;
}

std::string branches_to_choose(const Listing& listing) {
  std::vector<std::string> names;
  for (const auto& entry : listing.ids) {
    if (entry.first.starts_with(branch_prefix) && entry.first != status_ref)
      names.push_back(entry.first.substr(branch_prefix.size()));
  }
  if (names.empty()) return "it has no branches, so commit or push first";
  return "name one of its branches with --ref: " + list_some(names, 10);
}

// The full name that `ref` stands for, or nothing if it is a commit ID. Throws if it is neither.
std::optional<std::string> full_ref_name(const Listing& listing, const std::string& ref) {
  if (ref.empty() || ref == "HEAD") {
    if (listing.ids.contains(listing.default_branch)) return listing.default_branch;
    if (listing.ids.contains("HEAD")) return "HEAD";
    throw Error("the remote's HEAD names no branch that exists; " + branches_to_choose(listing));
  }
  // Else whoever can push a branch could redirect a pinned commit.
  if (is_full_id(ref)) return std::nullopt;
  std::optional<std::string> found;
  for (const auto& name : {ref, "refs/" + ref, "refs/heads/" + ref, "refs/tags/" + ref}) {
    if (!listing.ids.contains(name) || !is_valid_ref(name)) continue;
    if (name == ref) return name;
    if (found && peeled_id(listing, name) != peeled_id(listing, *found)) {
      throw Error(fmt::format("it could mean {} or {}; give --ref one of those", *found, name));
    }
    found = name;
  }
  if (found || looks_like_id(ref)) return found;
  throw Error("the remote has no such branch or tag; " + branches_to_choose(listing));
}

// A server need not send a commit that is asked for by its ID, so this asks for refs that may lead to it.
std::optional<std::string> search_by_id(Connection& connection, const Store& store,
                                        const std::string& prefix) {
  const bool whole = prefix.size() == full_id_length;
  if (whole && store.has(prefix)) return prefix;
  const auto& listing = connection.listing();
  std::vector<std::string> refs;
  for (const auto& entry : listing.ids) {
    const auto& name = entry.first;
    if (name.ends_with("^{}")) continue;
    const bool at_tip = peeled_id(listing, name).starts_with(prefix);
    if (at_tip && whole) {
      refs = {name};
      break;
    }
    if (at_tip || name == "HEAD" || name.starts_with("refs/tags/") ||
        (name.starts_with(branch_prefix) && name != status_ref)) {
      refs.push_back(name);
    }
  }
  connection.download(refs);
  return store.complete(prefix);
}

std::string download_by_id(Connection& connection, const Store& store, const std::string& prefix) {
  if (const auto id = search_by_id(connection, store, prefix)) return *id;
  throw Error("no branch or tag of the remote has that name or holds that commit; check that it was pushed");
}

// Runs `action` on the source's store, which holds these commits even if it was emptied since their fetch.
void with_commits(const Remote& remote, const std::vector<std::string>& ids,
                  const std::function<void(const Store&)>& action) {
  const auto deadlines = remote.usual_deadlines();
  remote.source_cache().use(deadlines, [&](const Store& store) {
    for (const auto& id : ids) {
      if (store.has(id)) continue;
      auto connection = remote.connect(store, Service::Fetch, deadlines);
      download_by_id(connection, store, id);
    }
    action(store);
  });
}

Commit describe_commit(const CommitHandle& commit) {
  const auto* author = git_commit_author(commit.get());
  const char* subject = git_commit_summary(commit.get());
  return {.id = to_id(*git_commit_id(commit.get())),
          .author = printable(fmt::format("{} <{}>", author->name, author->email)),
          .subject = printable(subject != nullptr ? subject : "")};
}

std::string branch_of(const std::string& ref) {
  if (ref == "HEAD" || ref.starts_with("refs/tags/")) return {};
  for (const std::string_view prefix : {branch_prefix, std::string_view("refs/remotes/origin/")}) {
    if (ref.starts_with(prefix)) return ref.substr(prefix.size());
  }
  return ref;
}

std::string ref_in_words(const std::string& ref) { return ref.empty() ? "the default branch" : ref; }

}  // namespace

Repository::Repository(const RemoteOptions& options) : remote_(std::make_shared<Remote>(options)) {}

Commit Repository::fetch(const std::string& ref) {
  Commit commit;
  with_activity(fmt::format("fetch {} from {}", ref_in_words(ref), display_url()), [&] {
    // Only before the first, so that one fetch never takes away what another has brought.
    if (!remote_->has_fetched.exchange(true)) remote_->source_cache().empty_if_outgrown();
    const auto deadlines = remote_->usual_deadlines();
    remote_->source_cache().use(deadlines, [&](const Store& store) {
      auto connection = remote_->connect(store, Service::Fetch, deadlines);
      const auto name = full_ref_name(connection.listing(), ref);
      if (name) connection.download({*name});
      const auto id =
          name ? connection.listing().id_of(*name) : download_by_id(connection, store, lower_case(ref));
      commit = describe_commit(store.commit(id));
      if (name) commit.branch = branch_of(*name);
    });
  });
  return commit;
}

bool Repository::has_moved(const std::string& ref, const Commit& commit) {
  bool moved = false;
  with_activity(fmt::format("look for {} in {}", ref_in_words(ref), display_url()), [&] {
    const auto deadlines = remote_->usual_deadlines();
    remote_->source_cache().use(deadlines, [&](const Store& store) {
      const auto connection = remote_->connect(store, Service::Fetch, deadlines);
      if (const auto name = full_ref_name(connection.listing(), ref)) {
        moved = peeled_id(connection.listing(), *name) != commit.id;
      } else {
        const auto id = store.complete(ref);  // It may be the ID of a tag.
        moved = !commit.id.starts_with(lower_case(ref)) &&
                (!id || describe_commit(store.commit(*id)).id != commit.id);
      }
    });
  });
  return moved;
}

std::optional<Commit> Repository::find(const std::string& id) {
  std::optional<Commit> commit;
  if (!is_full_id(id)) return commit;
  with_activity(fmt::format("look for commit {:.12} in {}", id, display_url()), [&] {
    const auto deadlines = remote_->usual_deadlines();
    remote_->source_cache().use(deadlines, [&](const Store& store) {
      if (!store.has(id)) {
        auto connection = remote_->connect(store, Service::Fetch, deadlines);
        if (!search_by_id(connection, store, id)) return;
      }
      commit = describe_commit(store.commit(id));
    });
  });
  return commit;
}

std::optional<Commit> Repository::find_branch(const std::string& branch) {
  std::optional<Commit> commit;
  with_activity(fmt::format("look for {} in {}", ref_in_words(branch), display_url()), [&] {
    const auto deadlines = remote_->usual_deadlines();
    remote_->source_cache().use(deadlines, [&](const Store& store) {
      auto connection = remote_->connect(store, Service::Fetch, deadlines);
      const auto& listing = connection.listing();
      const auto ref = branch.empty() ? listing.default_branch : std::string(branch_prefix) + branch;
      if (!listing.ids.contains(ref) || !is_valid_ref(ref)) return;
      connection.download({ref});
      commit = describe_commit(store.commit(listing.id_of(ref)));
      commit->branch = branch_of(ref);
    });
  });
  return commit;
}

Ancestry Repository::ancestry(const Commit& commit, const std::string& other) {
  if (commit.id == other) return Ancestry::Descends;
  if (!is_full_id(other)) return Ancestry::Apart;
  auto ancestry = Ancestry::Unknown;
  with_activity(fmt::format("trace commit {:.12} of {}", commit.id, display_url()), [&] {
    try {
      with_commits(*remote_, {commit.id}, [&](const Store& store) {
        ancestry = trace_ancestry(store, commit.id, other);
        if (ancestry == Ancestry::Unknown) throw CacheDamaged("a commit lacks its parent");
      });
    } catch (const CacheDamaged&) {
      // A fresh cache lacks it too, so the remote is shallow.
    }
  });
  return ancestry;
}

std::vector<SourceFile> Repository::read_files(const Commit& commit, const std::string& path) {
  const auto normal = normalise_path(path);
  std::vector<SourceFile> files;
  with_activity(fmt::format("read {} at commit {:.12} of {}", normal, commit.id, display_url()), [&] {
    with_commits(*remote_, {commit.id}, [&](const Store& store) {
      files = read_source_files(store, store.tree_of(commit.id), normal);
    });
  });
  return files;
}

std::vector<SourceFile> Repository::read_tree(const Commit& commit, const std::string& folder) {
  const auto normal = normalise_path(folder);
  std::vector<SourceFile> files;
  with_activity(fmt::format("read {} at commit {:.12} of {}", normal, commit.id, display_url()), [&] {
    with_commits(*remote_, {commit.id}, [&](const Store& store) {
      files = read_all_files(store, store.tree_of(commit.id), normal);
    });
  });
  return files;
}

std::string Repository::id_at(const Commit& commit, const std::string& path) {
  const auto normal = normalise_path(path);
  std::string id;
  with_activity(fmt::format("look for {} at commit {:.12} of {}", normal, commit.id, display_url()), [&] {
    with_commits(*remote_, {commit.id},
                 [&](const Store& store) { id = id_in_tree(store, store.tree_of(commit.id), normal); });
  });
  return id;
}

bool Repository::has_path(const Commit& commit, const std::string& path) {
  const auto normal = normalise_path(path);
  bool found = false;
  with_activity(fmt::format("look for {} at commit {:.12} of {}", normal, commit.id, display_url()), [&] {
    with_commits(*remote_, {commit.id},
                 [&](const Store& store) { found = tree_has_path(store, store.tree_of(commit.id), normal); });
  });
  return found;
}

Merge Repository::read_merged(const Commit& head, const Commit& base, const std::string& path) {
  const auto normal = normalise_path(path);
  Merge merge;
  const auto read = [&](const Store& store) {
    store.note_proposal(head.id);
    auto merged = merge_in_memory(store, head.id, base.id);
    merge.conflicts = std::move(merged.conflicts);
    if (merge.conflicts.empty()) merge.files = read_source_files(store, merged.tree, normal);
  };
  const auto activity = fmt::format("read {} with commit {:.12} merged into {:.12} of {}", normal, head.id,
                                    base.id, display_url());
  with_activity(activity, [&] {
    try {
      with_commits(*remote_, {base.id, head.id}, read);
    } catch (const CacheDamaged& cause) {
      // A fresh cache lacks the object too, so the remote does.
      if (!mentions(cause.what(), {"object not found"})) throw;
      throw Error("their history is incomplete, as in a shallow clone; give --repo the full repository");
    }
  });
  return merge;
}

SourceFile Repository::read_named(const Commit& commit, const std::string& from, const std::string& name) {
  return read_named_merged(commit, commit, from, name);
}

SourceFile Repository::read_named_merged(const Commit& head, const Commit& base, const std::string& from,
                                         const std::string& name) {
  SourceFile file;
  with_activity(
      fmt::format("read {}, which {} names, at commit {:.12} of {}", name, from, head.id, display_url()),
      [&] {
        with_commits(*remote_, {base.id, head.id}, [&](const Store& store) {
          const auto merged = merge_in_memory(store, head.id, base.id);
          file = merged.conflicts.empty() ? read_named_file(store, merged.tree, from, name)
                                          : SourceFile{.problem = "the merge has a conflict"};
        });
      });
  return file;
}

Verification Repository::verify(const Commit& commit, const Signers& signers) {
  Verification verification;
  with_activity(fmt::format("check the signature of commit {:.12} of {}", commit.id, display_url()), [&] {
    with_commits(*remote_, {commit.id},
                 [&](const Store& store) { verification = verify_commit(store, commit.id, signers); });
  });
  return verification;
}

std::string Repository::display_url() const { return remote_->url(); }

std::string normalise_path(std::string_view path) {
  std::vector<std::string> parts;
  for (auto& part : split(path, '/')) {
    if (part == ".." && parts.empty())
      throw Error(fmt::format("the path {} leads out of the repository", printable(path)));
    if (part == "..") {
      parts.pop_back();
    } else if (part != ".") {
      parts.push_back(std::move(part));
    }
  }
  return parts.empty() ? "." : join(parts, "/");
}

}  // namespace repool::git
