#include "providers/opentofu/tofu.hpp"

#include <fmt/format.h>

#include <array>
#include <csignal>

#include "model/error.hpp"
#include "model/text.hpp"
#include "providers/opentofu/backend.hpp"
#include "providers/opentofu/diagnostics.hpp"
#include "providers/opentofu/environment.hpp"
#include "support/log.hpp"

namespace repool::opentofu {
namespace {

constexpr Duration longest_read = 5min;
constexpr Duration longest_command = 45min;
constexpr Duration time_to_wind_down = 5min;
constexpr Duration stop_poll = 100ms;

// tofu tells JSON from HCL by a file's name, so a link of this name leads to the file in memory.
constexpr auto variables_link = "repool.tfvars.json";
// Overrides are read by name, and the last wins over any backend of the module's own.
constexpr auto backend_override = "zzz_repool_override.tf.json";

[[noreturn]] void throw_cut_short(const Call& call, bool stopped, Duration limit) {
  throw Unavailable(
      fmt::format("cannot {}: {}", call.activity,
                  stopped ? "repool is stopping" : "tofu took more than " + format_duration(limit)));
}

}  // namespace

Tofu::Tofu(const Options& options, const std::vector<SourceFile>& files, const std::string& address)
    : options_(options) {
  const auto backend = backend_file(options.provider);
  if (!address.empty()) {
    run({"fetch the module of provider " + options.provider.name,
         {"init", "-no-color", "-backend=false", "-from-module=" + address}});
  }
  for (const auto& file : files) folder_.write(file.path, file.content);
  folder_.write(backend_override, backend);
  run({"set up OpenTofu for provider " + options.provider.name, {"init", "-no-color", "-reconfigure"}});
}

Command Tofu::command_for(const Call& call) const {
  const auto program = find_program("tofu");
  if (!program) {
    throw Error(
        fmt::format("cannot {}: tofu is not on PATH. Install OpenTofu 1.11 or later: see "
                    "https://opentofu.org/docs/intro/install/, or take the package opentofu from conda-forge",
                    call.activity));
  }
  if (options_.stop.stop_requested()) throw_cut_short(call, true, {});
  Command command{
      {program->string()}, tofu_environment(options_.provider.module.backend_type), folder_.path()};
  command.arguments.insert(command.arguments.end(), call.arguments.begin(), call.arguments.end());
  command.environment["TF_WORKSPACE"] = call.workspace;
  for (const auto& [name, value] : call.environment) command.environment[name] = value;
  log::debug(fmt::format("tofu {}, to {}", call.arguments.front(), call.activity));
  return command;
}

std::string Tofu::read(const Call& call) {
  const auto deadline = std::chrono::steady_clock::now() + longest_read;
  Process process(command_for(call));
  process.close_input();
  std::string output;
  std::array<char, 65536> buffer{};
  while (!options_.stop.stop_requested() && std::chrono::steady_clock::now() < deadline) {
    if (!process.await_output(stop_poll)) continue;
    if (const auto length = process.read(buffer.data(), buffer.size(), stop_poll)) {
      output.append(buffer.data(), length);
    } else if (const auto exit_code = process.wait(stop_poll)) {
      if (*exit_code != 0) throw_failure(call.activity, process.errors(), call.secrets);
      return output;
    }
  }
  throw_cut_short(call, options_.stop.stop_requested(), longest_read);
}

Ending Tofu::attempt(const Call& call) {
  auto command = command_for(call);
  // Not a pipe, which would end tofu at its next line once we are gone.
  const MemoryFile transcript;
  command.log_file = transcript.path();
  const MemoryFile variables(call.variables);
  if (!call.variables.empty()) {
    std::error_code failure;
    std::filesystem::remove(folder_.path() / variables_link, failure);
    std::filesystem::create_symlink(variables.path(), folder_.path() / variables_link, failure);
    if (failure) throw Error(fmt::format("cannot {}: {}", call.activity, failure.message()));
    command.arguments.push_back(std::string("-var-file=") + variables_link);
  }

  const auto deadline = std::chrono::steady_clock::now() + longest_command;
  Process process(command);
  auto exit_code = process.wait(stop_poll);
  while (!exit_code && !options_.stop.stop_requested() && std::chrono::steady_clock::now() < deadline)
    exit_code = process.wait(stop_poll);
  const bool interrupted = !exit_code;
  if (interrupted) {
    // Only once: at a second signal it would leave without saving the state.
    process.signal(SIGINT);
    exit_code = process.wait(time_to_wind_down);
  }
  rescue_state(call.workspace);
  if (interrupted && exit_code != 0) throw_cut_short(call, options_.stop.stop_requested(), longest_command);
  return {exit_code == 0, read_file(transcript.path())};
}

void Tofu::run(const Call& call) {
  const auto ending = attempt(call);
  if (!ending.succeeded) throw_failure(call.activity, ending.transcript, call.secrets);
}

std::set<std::string> Tofu::workspaces() {
  const auto listed =
      read({"list the state of provider " + options_.provider.name, {"workspace", "list", "-no-color"}});
  std::set<std::string> names;
  for (const auto& line : split(listed, '\n')) {
    if (line.starts_with("  ")) names.emplace(trim(line));
  }
  return names;
}

// Workspaces in different backends may have one name.
std::filesystem::path Tofu::rescued_state(const std::string& workspace) const {
  return work_area("tofu") /
         fmt::format("{}.{:.12}.tfstate", workspace, sha256(backend_file(options_.provider)));
}

// tofu leaves this file when the backend fails it, and the folder will not last.
void Tofu::rescue_state(const std::string& workspace) {
  std::error_code absent;
  std::filesystem::rename(folder_.path() / "errored.tfstate", rescued_state(workspace), absent);
  if (absent) return;
  log::warning(fmt::format("the backend did not take the state of workspace {}; until it does, that is in {}",
                           workspace, rescued_state(workspace).string()));
}

void Tofu::save_rescued_state(const std::string& workspace) {
  const auto file = rescued_state(workspace);
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) return;
  run({fmt::format("save {} to workspace {} (delete the file if it is out of date)", file.string(),
                   workspace),
       {"state", "push", "-no-color", file.string()},
       workspace});
  std::filesystem::remove(file, ignored);
}

}  // namespace repool::opentofu
