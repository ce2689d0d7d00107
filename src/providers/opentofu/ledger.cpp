#include "providers/opentofu/ledger.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::opentofu {
namespace {

using Json = nlohmann::json;

constexpr auto ledger_module = R"({
  "variable": {"record": {"type": "string"}},
  "output": {"record": {"value": "${var.record}"}}
})";

// Names have to fit a Kubernetes label, for that backend. The hashes tell them apart; the rest is for people.
std::string readable_part(const std::string& name, std::size_t length) {
  auto part = name.substr(0, length);
  std::ranges::replace_if(
      part, [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'); },
      '-');
  return part;
}

}  // namespace

Ledger::Ledger(const Options& options)
    : options_(options),
      workspace_(fmt::format("repool-{}-{:.12}", readable_part(options.cluster, 16),
                             sha256(options.cluster + '\n' + options.provider.name))) {}

std::string Ledger::workspace_for(const MachineIdentity& identity) const {
  const auto key =
      join({identity.pool, to_string(identity.role), identity.balancer, identity.spec_hash}, "\n");
  return fmt::format("{}-{}-{:.10}", workspace_, readable_part(identity.pool, 14), sha256(key));
}

Record Ledger::read() {
  const std::lock_guard lock(mutex_);
  // A second look, in case another run added or removed a pool between our two reads.
  for (int look = 1;; ++look) {
    const auto workspaces = tofu().workspaces();
    auto record = fetch(workspaces);
    const auto problem = inconsistency(record, workspaces);
    if (problem.empty()) return record_ = std::move(record);
    if (look == 2) {
      throw Error(
          fmt::format("cannot list the machines of provider {}: {}; see docs/modules.md on lost state",
                      options_.provider.name, problem));
    }
  }
}

void Ledger::save(const PoolEntry& pool) {
  const std::lock_guard lock(mutex_);
  auto record = record_;
  record.insert_or_assign(pool.workspace, pool);
  store(record);
}

void Ledger::remove(const PoolEntry& pool) {
  const std::lock_guard lock(mutex_);
  if (tofu().workspaces().contains(pool.workspace)) delete_workspace(pool.workspace);
  auto record = record_;
  record.erase(pool.workspace);
  if (!record.empty()) return store(record);
  delete_workspace(workspace_);
  record_.clear();
}

Tofu& Ledger::tofu() {
  if (!tofu_)
    tofu_ = std::make_unique<Tofu>(options_, std::vector<SourceFile>{{"main.tf.json", ledger_module}});
  return *tofu_;
}

Record Ledger::fetch(const std::set<std::string>& workspaces) {
  // To look into a workspace would make it.
  if (!workspaces.contains(workspace_)) return {};
  const auto activity = "read the record in workspace " + workspace_;
  const auto outputs =
      Json::parse(tofu().read({activity, {"output", "-no-color", "-json"}, workspace_}), nullptr, false);
  if (outputs == Json::object()) return {};
  const Json::json_pointer place("/record/value");
  try {
    if (!outputs.contains(place) || !outputs[place].is_string()) throw Error("it is not repool's");
    return read_record(outputs[place].get<std::string>());
  } catch (const Error& failure) {
    throw Error(fmt::format("cannot {}: {}", activity, printable(failure.what())));
  }
}

std::string Ledger::inconsistency(const Record& record, const std::set<std::string>& workspaces) const {
  for (const auto& workspace : workspaces) {
    if (workspace.starts_with(workspace_ + '-') && !record.contains(workspace))
      return fmt::format("workspace {} is not in the record in workspace {}", printable(workspace),
                         workspace_);
  }
  for (const auto& [workspace, pool] : record) {
    if (has_machine(pool, Phase::Made) && !workspaces.contains(workspace))
      return fmt::format("pool {} has machines, but its workspace {} is missing", pool.name, workspace);
  }
  return {};
}

void Ledger::store(const Record& record) {
  // With -refresh-only nothing but the output can change.
  tofu().run({"write the record in workspace " + workspace_,
              {"apply", "-json", "-refresh-only", "-auto-approve"},
              workspace_,
              Json{{"record", write_record(record)}}.dump()});
  record_ = record;
}

void Ledger::delete_workspace(const std::string& workspace) {
  tofu().run({"delete workspace " + workspace, {"workspace", "delete", "-no-color", workspace}});
}

}  // namespace repool::opentofu
