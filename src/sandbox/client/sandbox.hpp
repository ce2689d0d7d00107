// The sandbox: real control planes on loopback with stand-in machines, kept in one folder and run by one
// background process, its supervisor. All of this may be called from several threads and processes at once.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "apply/ports/hosts.hpp"
#include "apply/ports/machines.hpp"

namespace repool::sandbox {

// Makes `dir` a sandbox unless it is one, starts `serve_command`, which must call `serve(dir)`, unless the
// supervisor runs, and returns once it and all its clusters answer. After a crash it resumes with the same ID
// and data; after `down` it begins again. Refuses a folder that holds something else.
void up(const std::filesystem::path& dir, const std::vector<std::string>& serve_command);

// Stops every process and deletes the clusters and machines, but no file that is not the sandbox's own.
// Succeeds if it is down already, or if `dir` is missing or empty.
void down(const std::filesystem::path& dir);

// Whether its supervisor runs. False for anything that is not a sandbox.
bool is_up(const std::filesystem::path& dir);

// Random, and kept from `up` until the first `up` after a `down`. Throws if `dir` is not a sandbox.
std::string id(const std::filesystem::path& dir);

// The machines of all clusters, by name. Works whether or not it is up.
std::vector<Machine> machines(const std::filesystem::path& dir);

// A kubeconfig that needs no other file, with one context, named after the cluster. It holds a credential.
std::string kubeconfig(const std::filesystem::path& dir, const std::string& cluster);

// The ports. These, and every call on them, throw unless the sandbox is up. Once `stop` is requested, a call
// that has to wait ends with Unavailable; `list` and `connect` still answer if they can do so at once.
std::unique_ptr<apply::Machines> open_machines(const std::filesystem::path& dir, std::stop_token stop = {});
// `on_change` is handed to kube::open_cluster.
std::unique_ptr<apply::Hosts> open_hosts(const std::filesystem::path& dir, std::function<void()> on_change,
                                         std::stop_token stop = {});

}  // namespace repool::sandbox
