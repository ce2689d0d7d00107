// What it takes to reach real hosts and their providers: their secrets, and the flags for SSH and backups.
#pragma once

#include <mutex>
#include <stop_token>

#include "cli/source/source.hpp"
#include "machines/real_cluster.hpp"
#include "secrets/resolver.hpp"

namespace repool::cli {

// A run that reaches only recorded hosts runs no module, and passes over a provider that has no credentials.
enum class HostScope { RecordedHosts, AllHosts };

class HostAccess {
 public:
  // Throws if --ssh-config names no file. It reads no secret.
  HostAccess(const Options& options, Source& source);

  // Encrypted files and modules come from this commit from now on. `loaded` are the manifests that name them.
  void use(const git::Commit& commit, const manifest::Loaded& loaded);
  secrets::Resolver& resolver() { return resolver_; }
  // Why the recorded cloud machines, if there are any, cannot be logged in to.
  std::optional<std::string> lack_of_ssh_key(const ClusterRecord* record);
  // They refer to this object.
  hosts::Options host_options(HostScope reach, const std::stop_token& stop = {});
  providers::CloudOptions cloud_options(HostScope reach, const std::stop_token& stop = {});

 private:
  std::string ssh_key();
  std::unique_ptr<providers::Provider> open_provider(const std::string& cluster,
                                                     const CloudProvider& provider,
                                                     const std::stop_token& stop);

  const Options& options_;
  Source& source_;
  secrets::Resolver resolver_;
  git::Commit commit_;
  ModuleEntries modules_;
  std::mutex mutex_;
  std::optional<std::string> ssh_key_;
};

// Makes --backup-dir, and throws unless backups can be encrypted and written there.
void check_backup_options(const Options& options);

}  // namespace repool::cli
