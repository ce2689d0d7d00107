// SOURCE as a dispatcher reads it. Each reading takes tokens, signers and secrets as they are by then, and
// logs only what the last did not.
#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "apply/dispatch/revision.hpp"
#include "cli/common/pipe_cache.hpp"
#include "cli/source/host_access.hpp"

namespace repool::cli {

class GitRevisions : public apply::Revisions {
 public:
  // Throws for a flag that no retry would fix. It asks nobody.
  GitRevisions(const Options& options, apply::Reporter& reporter, std::stop_token stop,
               const char* activity = "reconciling");

  apply::Revision read() override;
  void announce(const std::string& commit, apply::CommitState state) override;

  // The last that was fetched, even if its reading then failed. Empty until there is one.
  const std::string& commit() const { return commit_; }
  // Those of the last reading.
  Source& source() const { return *source_; }
  HostAccess& access() const { return *access_; }

 private:
  void renew_login();
  apply::Revision read_newest();
  apply::Revision read_commit(const git::Commit& commit, HostAccess& access, bool is_new);
  std::optional<Risk> distrust(const git::Commit& commit, bool is_new);
  std::optional<Risk> refuse_clone(const Checkout& checkout);
  std::map<std::string, Risk> find_refusals(const Checkout& checkout, HostAccess& access);
  std::optional<Risk> find_what_is_missing(const Checkout& checkout, const Desired& desired,
                                           const std::string& cluster, HostAccess& access);
  void log_causes();

  PipeCache pipes_;
  const Options& options_ = pipes_.options();
  apply::Reporter& reporter_;
  std::stop_token stop_;
  const char* activity_;  // For the log.
  std::shared_ptr<Source> source_;
  std::shared_ptr<HostAccess> access_;
  std::string token_;
  int login_ = 0;
  std::string commit_;
  std::string checked_out_;  // The last commit whose diagnostics were shown.
  std::vector<std::pair<std::string, std::string>>
      causes_;  // Of this reading's refusals, each with its cluster.
  std::vector<std::pair<std::string, std::string>> logged_causes_;
  bool has_warned_of_clone_ = false;
};

}  // namespace repool::cli
