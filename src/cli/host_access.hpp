// What it takes to reach real hosts: their secrets, and the flags for SSH and backups.
#pragma once

#include <stop_token>

#include "cli/source.hpp"
#include "hosts/hosts.hpp"
#include "secrets/resolver.hpp"

namespace repool::cli {

enum class Reach { RecordedHosts, AllHosts };

class HostAccess {
 public:
  // Throws if --ssh-config names no file. It reads no secret.
  HostAccess(const Options& options, Source& source);

  // Encrypted files come from this commit from now on. `loaded` are the manifests that name them.
  void use(const git::Commit& commit, const manifest::Loaded& loaded);
  secrets::Resolver& resolver() { return resolver_; }
  // They refer to this object.
  hosts::Options host_options(Reach reach);

 private:
  const Options& options_;
  Source& source_;
  secrets::Resolver resolver_;
};

// Makes --backup-dir, and throws unless backups can be encrypted and written there.
void check_backup_options(const Options& options);

}  // namespace repool::cli
