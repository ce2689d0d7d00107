#include "cli/source/host_access.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "model/error.hpp"
#include "providers/registry/registry.hpp"
#include "secrets/age.hpp"
#include "secrets/needs.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

// That of the manifests, and the root.
std::vector<std::string> folders_with_secrets(const std::string& path) {
  const auto folder = is_source_file_name(path) ? git::normalise_path(path + "/..") : path;
  if (folder == ".") return {folder};
  return {folder, "."};
}

std::optional<std::string> committed_file(git::Repository& repository, const git::Commit& commit,
                                          const std::string& path) {
  if (!repository.has_path(commit, path)) return std::nullopt;
  auto files = repository.read_files(commit, path);
  if (files.size() != 1 || files.front().path != path) throw Error(path + " in the repository is not a file");
  if (!files.front().problem.empty())
    throw Error(fmt::format("cannot read {} in the repository: {}", path, files.front().problem));
  return std::move(files.front().content);
}

std::filesystem::path absolute_unless_empty(const std::filesystem::path& path) {
  return path.empty() ? path : std::filesystem::absolute(path);
}

void check_backup_folder(const std::filesystem::path& folder) {
  std::error_code failure;
  if (std::filesystem::create_directories(folder, failure))
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, failure);
  if (failure) throw Error(fmt::format("cannot make {}: {}", folder.string(), failure.message()));
  const auto trial = folder / (".repool-" + random_hex(8));
  write_file(trial, "\n");
  std::filesystem::remove(trial, failure);
}

}  // namespace

HostAccess::HostAccess(const Options& options, Source& source)
    : options_(options), source_(source), resolver_(options.hosts.secrets) {
  const auto& config = options.hosts.ssh_config;
  if (options.source.sandbox.empty() && !config.empty() && access(config.c_str(), R_OK) != 0)
    throw_system_error("read --ssh-config " + config.string());
}

void HostAccess::use(const git::Commit& commit, const manifest::Loaded& loaded) {
  // Clusters may be at work with it.
  if (commit.id == commit_.id) return;
  commit_ = commit;
  modules_ = loaded.desired ? loaded.desired->modules : loaded.despite_errors.modules;
  resolver_.use(
      {folders_with_secrets(source_.path()),
       [this, commit](const std::string& path) { return committed_file(source_.repository(), commit, path); },
       loaded.secret_names});
}

std::string HostAccess::ssh_key() {
  if (options_.hosts.ssh_key.empty())
    throw Error("cloud machines are logged in to with the private key in --ssh-key FILE, which is not given");
  const std::lock_guard lock(mutex_);
  if (!ssh_key_) ssh_key_ = secrets::read_private_key(options_.hosts.ssh_key);
  return *ssh_key_;
}

std::optional<std::string> HostAccess::lack_of_ssh_key(const ClusterRecord* record) {
  const auto is_server = [](const NodeRecord& node) { return node.host.is_server(); };
  try {
    if (record != nullptr && std::ranges::any_of(record->nodes, is_server)) ssh_key();
  } catch (const Error& error) {
    return std::string(error.what()) + '.';
  }
  return std::nullopt;
}

std::unique_ptr<providers::Provider> HostAccess::open_provider(const std::string& cluster,
                                                               const CloudProvider& provider,
                                                               const std::stop_token& stop) {
  auto credentials = resolver_.credentials(provider);
  auto as_committed = provider;
  if (!is_native(provider)) {
    const auto* entry = entry_of(modules_, provider);
    if (entry == nullptr)
      throw Error("the RolloutPolicy no longer has its entry, with the backend that the status names");
    as_committed.module = *entry;
  }
  const auto read_folder = [this, commit = commit_](const std::string& folder) {
    return source_.repository().read_tree(commit, folder);
  };
  return providers::open_provider({cluster, as_committed, std::move(credentials), read_folder, stop});
}

providers::CloudOptions HostAccess::cloud_options(HostScope reach, const std::stop_token& stop) {
  const bool is_read_only = reach == HostScope::RecordedHosts;
  const auto open = [this, is_read_only, stop](const std::string& cluster, const CloudProvider& provider) {
    const bool passed_over =
        is_read_only && (!is_native(provider) ||
                         !secrets::unmet(CloudProviders{{provider.name, provider}}, resolver_).empty());
    return passed_over ? nullptr : open_provider(cluster, provider, stop);
  };
  std::error_code no_such_path;
  const auto folder = std::filesystem::canonical(source_.url(), no_such_path);
  return {open, no_such_path ? source_.url() : folder.string(), is_read_only};
}

hosts::Options HostAccess::host_options(HostScope reach, const std::stop_token& stop) {
  const auto private_key = [this](const SecretRef& secret) {
    return secret.name.empty() ? ssh_key() : resolver_.private_key(secret);
  };
  return {.private_key = private_key,
          .ssh_config = absolute_unless_empty(options_.hosts.ssh_config),
          .recorded_hosts_only = reach == HostScope::RecordedHosts,
          .backup_dir = absolute_unless_empty(options_.hosts.backup_dir),
          .backup_recipients = options_.hosts.backup_recipients,
          .clouds = cloud_options(reach, stop),
          .stop = stop};
}

void check_backup_options(const Options& options) {
  if (options.hosts.backup_dir.empty()) {
    if (!options.hosts.backup_recipients.empty()) throw Error("--backup-recipient goes with --backup-dir");
    return;
  }
  try {
    secrets::require_age();
    for (const auto& recipient : options.hosts.backup_recipients) secrets::check_age_recipient(recipient);
    check_backup_folder(options.hosts.backup_dir);
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot keep backups in {}: {}", options.hosts.backup_dir.string(), error.what()));
  }
}

}  // namespace repool::cli
