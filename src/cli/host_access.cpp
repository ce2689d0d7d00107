#include "cli/host_access.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "model/error.hpp"
#include "secrets/age.hpp"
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
    : options_(options), source_(source), resolver_(options.secrets) {
  const auto& config = options.ssh_config;
  if (options.source.sandbox.empty() && !config.empty() && access(config.c_str(), R_OK) != 0)
    throw_system_error("read --ssh-config " + config.string());
}

void HostAccess::use(const git::Commit& commit, const manifest::Loaded& loaded) {
  resolver_.use(
      {folders_with_secrets(source_.path()),
       [this, commit](const std::string& path) { return committed_file(source_.repository(), commit, path); },
       loaded.secret_names});
}

hosts::Options HostAccess::host_options(Reach reach) {
  return {.private_key = [this](const SecretRef& secret) { return resolver_.private_key(secret); },
          .ssh_config = absolute_unless_empty(options_.ssh_config),
          .recorded_hosts_only = reach == Reach::RecordedHosts,
          .backup_dir = absolute_unless_empty(options_.backup_dir),
          .backup_recipients = options_.backup_recipients};
}

void check_backup_options(const Options& options) {
  if (options.backup_dir.empty()) {
    if (!options.backup_recipients.empty()) throw Error("--backup-recipient goes with --backup-dir");
    return;
  }
  try {
    secrets::require_age();
    for (const auto& recipient : options.backup_recipients) secrets::check_age_recipient(recipient);
    check_backup_folder(options.backup_dir);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot keep backups in {}: {}", options.backup_dir.string(), error.what()));
  }
}

}  // namespace repool::cli
