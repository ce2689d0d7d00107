// Where a checkout came from. Its files are read directly: Git and libgit2 refuse to open a repository of
// another user's, and libgit2 one with an extension that it does not know, as a sparse checkout has.
#include "git/address.hpp"
#include "git/error_text.hpp"
#include "git/libgit.hpp"
#include "git/repository.hpp"
#include "git/status_layout.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

constexpr std::size_t largest_reflog = std::size_t{1} << 30U;

// In a linked work tree or a submodule, .git is a file that names the real folder.
std::filesystem::path git_folder_of(const std::filesystem::path& work_tree) {
  constexpr std::string_view pointer = "gitdir:";
  auto folder = work_tree / ".git";
  if (std::filesystem::is_regular_file(folder)) {
    const auto text = read_file(folder);
    if (!text.starts_with(pointer)) throw Error(folder.string() + " names no repository");
    folder = work_tree / trim(std::string_view(text).substr(pointer.size()));
  }
  if (std::filesystem::exists(folder / "commondir")) folder /= trim(read_file(folder / "commondir"));
  return folder;
}

struct NamedRemote {
  std::string name;
  std::string url;
};

// With no `name`, of any. Git fetches from the first of a remote's URLs.
std::optional<NamedRemote> first_remote(const std::filesystem::path& git_folder,
                                        const std::string& name = "") {
  const auto file = git_folder / "config";
  if (!std::filesystem::is_regular_file(file)) return std::nullopt;
  start_libgit2();
  const auto config = make_handle<Handle<git_config, git_config_free>>(git_config_open_ondisk, file.c_str());
  // libgit2's search by a pattern leaks memory for each key that does not match.
  const auto entries = make_handle<Handle<git_config_iterator, git_config_iterator_free>>(
      git_config_iterator_new, config.get());
  while (true) {
    git_config_entry* entry = nullptr;
    const int result = git_config_next(&entry, entries.get());
    if (result == GIT_ITEROVER) return std::nullopt;
    check_git(result);
    const std::string key = entry->name;
    if (!key.starts_with("remote.") || !key.ends_with(".url") || key == "remote.url") continue;
    const auto start = key.find('.') + 1;
    const auto remote = key.substr(start, key.rfind('.') - start);
    if (!name.empty() && remote != name) continue;
    if (entry->value == nullptr || trim(entry->value).empty()) return std::nullopt;
    return NamedRemote{remote, entry->value};
  }
}

std::filesystem::path root_of(const Address& local) {
  const std::filesystem::path path = local.path;
  return path.filename() == ".git" ? path.parent_path() : path;
}

// Throws if it is of no form that we know.
std::string usable_url(const std::string& url, const std::filesystem::path& root) {
  const auto address = parse_address(url);
  log::add_secret(address.password);
  // A relative path starts at the checkout, not at our own folder.
  const bool is_path = address.kind == Address::Kind::Local && !UrlParts(url).scheme;
  return is_path ? std::filesystem::weakly_canonical(root / url).string() : url;
}

// repool writes the branch by pushing to it. A person gets it by a fetch or a checkout.
LocalRepository::StatusBranch origin_of_status_branch(const std::filesystem::path& git_folder) {
  using enum LocalRepository::StatusBranch;
  const auto reflog = git_folder / "logs" / status_ref;
  const auto entries = std::filesystem::is_regular_file(reflog) ? read_file(reflog, largest_reflog) : "";
  return entries.empty() ? Untold : mentions(entries, {"\tpush\n"}) ? Pushed : Copied;
}

}  // namespace

std::optional<std::string> upstream_of(const std::string& url) {
  const auto checkout = parse_address(url);
  if (checkout.kind != Address::Kind::Local) return std::nullopt;
  std::optional<std::string> upstream;
  with_activity("find the origin of " + checkout.shown, [&] {
    if (const auto origin = first_remote(git_folder_of(root_of(checkout)), "origin"))
      upstream = usable_url(origin->url, root_of(checkout));
  });
  return upstream;
}

std::optional<LocalRepository> inspect_local(const std::string& url) {
  const auto address = parse_address(url);
  if (address.kind != Address::Kind::Local) return std::nullopt;
  const auto root = root_of(address);
  LocalRepository local;
  std::optional<NamedRemote> remote;
  with_activity("find the origin of " + address.shown, [&] {
    local.has_work_tree = std::filesystem::exists(root / ".git");
    const auto folder = local.has_work_tree ? git_folder_of(root) : root;
    remote = first_remote(folder, "origin");
    if (!remote) remote = first_remote(folder);
    if (remote) local.status_branch = origin_of_status_branch(folder);
  });
  if (!remote) return local;
  local.remote = remote->name;
  try {
    local.remote_url = usable_url(remote->url, root);
    local.shown_url = parse_address(local.remote_url).shown;
  } catch (const Error& error) {
    log::debug(error.what());
  }
  return local;
}

}  // namespace repool::git
