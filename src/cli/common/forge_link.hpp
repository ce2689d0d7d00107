// The forge that the flags and the CI's variables name.
#pragma once

#include <string>

#include "cli/common/options.hpp"

namespace repool::cli {

forge::Settings forge_settings(const Options& options);

// The name of a comment or a commit status. Jobs for other paths and clusters each get their own.
std::string status_context(const std::string& command, const SourceOptions& source);

// The repository that has a pull request's commits and their history: for a checkout, which may be of depth
// 1, its origin. The forge's token is lent to it only if it is on the forge itself.
git::RemoteOptions pull_request_remote(git::RemoteOptions remote, const forge::Settings& settings);

}  // namespace repool::cli
