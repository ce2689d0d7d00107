#include "providers/opentofu/record_store.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::opentofu {
namespace {

using Json = nlohmann::json;

constexpr auto record_store_module = R"({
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

RecordStore::RecordStore(const Options& options)
    : options_(options),
      workspace_(fmt::format("repool-{}-{:.12}", readable_part(options.cluster, 16),
                             sha256(options.cluster + '\n' + options.provider.name))) {}

std::string RecordStore::workspace_for(const MachineIdentity& identity) const {
  const auto key =
      join({identity.pool, to_string(identity.role), identity.balancer, identity.spec_hash}, "\n");
  return fmt::format("{}-{}-{:.10}", workspace_, readable_part(identity.pool, 14), sha256(key));
}

Record RecordStore::read() {
  const std::lock_guard lock(mutex_);
  // A second observation, in case another run added or removed a pool between our two reads.
  for (int look = 1;; ++look) {
    const auto workspaces = tofu().workspaces();
    // To look into a workspace would make it.
    auto record = workspaces.contains(workspace_) ? fetch() : Record{};
    const auto problem = inconsistency(record, workspaces);
    if (problem.empty()) return record;
    if (look == 2) {
      throw Error(fmt::format(
          "cannot list the machines of provider {}: {}; see docs/how-to/use-opentofu.md on lost state",
          options_.provider.name, problem));
    }
  }
}

PoolEntry RecordStore::save(PoolEntry pool) {
  const std::lock_guard lock(mutex_);
  auto record = fetch_to_change(pool);
  pool.revision = random_hex(8);
  record.insert_or_assign(pool.workspace, pool);
  store(record);
  return pool;
}

void RecordStore::remove(const PoolEntry& pool) {
  const std::lock_guard lock(mutex_);
  auto record = fetch_to_change(pool);
  if (tofu().workspaces().contains(pool.workspace)) delete_workspace(pool.workspace);
  record.erase(pool.workspace);
  record.empty() ? delete_workspace(workspace_) : store(record);
}

Tofu& RecordStore::tofu() {
  if (!tofu_)
    tofu_ = std::make_unique<Tofu>(options_, std::vector<SourceFile>{{"main.tf.json", record_store_module}});
  return *tofu_;
}

Record RecordStore::fetch_to_change(const PoolEntry& pool) {
  auto record = fetch();
  if (pool.revision != (record.contains(pool.workspace) ? record.at(pool.workspace).revision : "")) {
    throw Unavailable(
        fmt::format("cannot record pool {} in workspace {}: another run has changed it meanwhile", pool.name,
                    workspace_));
  }
  return record;
}

Record RecordStore::fetch() {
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

std::string RecordStore::inconsistency(const Record& record, const std::set<std::string>& workspaces) const {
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

void RecordStore::store(const Record& record) {
  // With -refresh-only nothing but the output can change.
  tofu().run({"write the record in workspace " + workspace_,
              {"apply", "-json", "-refresh-only", "-auto-approve"},
              workspace_,
              Json{{"record", write_record(record)}}.dump()});
}

void RecordStore::delete_workspace(const std::string& workspace) {
  tofu().run({"delete workspace " + workspace, {"workspace", "delete", "-no-color", workspace}});
}

}  // namespace repool::opentofu
