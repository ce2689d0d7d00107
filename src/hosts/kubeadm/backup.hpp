// Snapshots of etcd, and their encrypted copies.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "hosts/connection/host_set.hpp"

namespace repool::hosts {

// As Backups::back_up. Returns the copy's path, or else HOST:PATH.
std::string back_up(HostSet& host_set, const Machine& machine, const std::string& occasion);

// "prod-20260301T101500Z-upgrade". It is safe as a file's name, whatever the occasion.
std::string backup_name(const std::string& cluster, Time time, const std::string& occasion);

using ByteSink = std::function<void(std::string_view)>;
// Encrypts with age what `produce` gives its sink. The file appears only once it is whole.
void write_encrypted(const std::filesystem::path& file, const std::vector<std::string>& recipients,
                     const std::function<void(const ByteSink&)>& produce);

}  // namespace repool::hosts
