// The files of one scope on the status branch: those of the real clusters, or of one sandbox.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "git/remote.hpp"
#include "model/record.hpp"

namespace repool::git {

using ReadmeText = std::function<std::string(const Recorded&)>;

class StatusBranch {
 public:
  StatusBranch(std::shared_ptr<Remote> remote, std::string sandbox_id, ReadmeText readme)
      : remote_(std::move(remote)), sandbox_id_(std::move(sandbox_id)), readme_(std::move(readme)) {}

  Recorded read() const;

  // Commits the cluster's record, or its removal if there is none, on the remote's tip. `confirm` gets the
  // remote's refs just before each push, and throws to prevent it.
  void write(const std::string& cluster, const std::optional<ClusterRecord>& record,
             const std::string& message, const std::function<void(const Listing&)>& confirm);

 private:
  std::shared_ptr<Remote> remote_;
  std::string sandbox_id_;
  ReadmeText readme_;
  std::mutex turn_;
};

}  // namespace repool::git
