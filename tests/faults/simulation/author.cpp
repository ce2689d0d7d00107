#include "tests/faults/simulation/author.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "tests/support/fakes/fake_cloud.hpp"
#include "tests/support/fakes/fake_gates.hpp"

namespace repool::test {

Author::Author(Dice& dice) : dice_(dice) {
  const int control_nodes = dice_.one_in(3) ? 3 : 1;
  draft_.pools.push_back(new_pool(Role::Control, control_nodes, dice_.one_in(4)));
  const bool on_hosts = dice_.one_in(4);
  draft_.pools.push_back(new_pool(Role::Compute, on_hosts ? 2 : dice_.between(1, 2), on_hosts));
  auto& policy = draft_.policy;
  policy.min_ready = 0s;
  policy.dead_after = 15s;
  policy.drain = {.timeout = 30s, .unreachable_timeout = 10s};
  if (dice_.one_in(4)) policy.backup_interval = 24h;
  if (dice_.one_in(3)) policy.gates = {gate_on("db")};
  for (int edits = dice_.between(0, 3); edits > 0; --edits) edit_policy();
}

Desired Author::manifest() const {
  auto desired = at(draft_.version, draft_.pools, draft_.policy);
  auto& settings = desired.clusters[0].settings;
  if (draft_.has_bad_setting) settings.patches["ClusterConfiguration"] = FakeCloud::crashing_patch;
  if (draft_.encrypts_secrets) settings.encrypt_secrets = true;
  return desired;
}

Pool Author::new_pool(Role role, int count, bool on_hosts) {
  // Pools take their turns by name, so a new one has to come first as often as last.
  const auto name = static_cast<char>('a' + dice_.between(0, 25)) + std::to_string(++names_);
  auto pool = on_hosts ? hosts(name, {}) : compute(name, count);
  pool.role = role;
  if (!on_hosts && role == Role::Compute) pool.machine.storage_disk_gb = 50;
  resize(pool, count);
  return pool;
}

void Author::resize(Pool& pool, int count) {
  pool.min_count = pool.max_count = count;
  if (!is_static(pool)) return;
  while (std::ssize(pool.hosts) < count) pool.hosts.push_back(new_host());
  while (std::ssize(pool.hosts) > count)
    pool.hosts.erase(pool.hosts.begin() + dice_.between(0, static_cast<int>(pool.hosts.size()) - 1));
}

Pool& Author::compute_pool() {
  return draft_.pools.at(
      static_cast<std::size_t>(dice_.between(1, static_cast<int>(draft_.pools.size()) - 1)));
}

void Author::edit_policy() {
  auto& policy = draft_.policy;
  const int kind = dice_.between(1, 6);
  if (kind == 1) policy.max_unavailable = 3 - policy.max_unavailable;
  if (kind == 2) policy.min_ready = 3s - *policy.min_ready;
  if (kind == 3) policy.upgrade_in_place = !policy.upgrade_in_place;
  if (kind == 4) policy.force = !policy.force;
  if (kind == 5) policy.gates = policy.gates.empty() ? std::vector{gate_on("db")} : std::vector<Gate>();
  if (kind == 6)
    policy.drain.on_timeout = dice_.one_in(2) ? OnDrainTimeout::Wait : OnDrainTimeout::DeleteNode;
}

// A static pool has two hosts or more, so that its last compute node never goes while a host changes pools.
const char* Author::try_edit() {
  auto& pools = draft_.pools;
  auto& pool = compute_pool();
  switch (dice_.between(1, 14)) {
    case 1:
      resize(pool, dice_.between(is_static(pool) ? 2 : 1, 3));
      return "push: count";
    case 2:
    case 3:
      pool.name = new_pool(Role::Compute, 1, false).name;
      return "push: rename";
    case 4:
      if (is_static(pool)) return nullptr;
      pool.template_revision = "v" + std::to_string(++names_);
      return "push: template revision";
    case 5:
    case 6:
      draft_.version = draft_.version == older && !dice_.one_in(4) ? newer : Version{1, 34, 5};
      newest_version_ = std::max(newest_version_, draft_.version);
      return "push: version";
    case 7:
      pools[0] = new_pool(Role::Control, pools[0].min_count, dice_.one_in(4));
      return "push: control pool";
    case 8:
      resize(pools[0], dice_.between(1, 3));
      return "push: control count";
    case 9:
      if (auto& owner = dice_.one_in(2) ? pools[0] : pool; is_static(owner)) {
        replace_host(dice_.pick(owner.hosts));
      } else {
        pool = new_pool(Role::Compute, 2, true);
      }
      return "push: static hosts";
    case 10:
      if (pools.size() == 3) {
        pools.erase(pools.begin() + dice_.between(1, 2));
      } else {
        pools.push_back(new_pool(Role::Compute, 1, false));
      }
      return "push: pool added or removed";
    case 11:
      if (pool.metadata.labels.erase("tier") == 0) pool.metadata.labels["tier"] = std::to_string(++names_);
      return "push: labels";
    case 12:
      draft_.policy.reboot_token = "patch" + std::to_string(++names_);
      return "push: reboot token";
    case 13:
      if (dice_.one_in(2)) {
        draft_.encrypts_secrets = true;
        return "push: encryptSecrets";
      }
      draft_.has_bad_setting = true;
      return "push: a setting that fails";
    default:
      edit_policy();
      return "push: policy";
  }
}

const char* Author::edit() {
  history_.push_back(draft_);
  while (true) {
    if (const char* kind = try_edit()) return kind;
  }
}

std::string Author::rename_compute_pool() {
  history_.push_back(draft_);
  return compute_pool().name = new_pool(Role::Compute, 1, false).name;
}

bool Author::revert() {
  if (history_.empty()) return false;
  draft_ = history_.back();
  history_.pop_back();
  return true;
}

void Author::replace_host(const std::string& endpoint) {
  for (auto& pool : draft_.pools) {
    if (std::erase(pool.hosts, endpoint) > 0) pool.hosts.push_back(new_host());
  }
}

std::string summary(const Desired& desired) {
  if (desired.clusters.empty()) return desired.allow_destroy.empty() ? "no cluster" : "allowDestroy";
  const auto& spec = desired.clusters.front();
  const auto& policy = spec.policy;
  std::vector parts{to_string(spec.version)};
  for (const auto& pool : spec.pools) {
    const auto size = is_static(pool) ? join(pool.hosts, "+") : std::to_string(pool.min_count);
    parts.push_back(to_string(pool.role) + " " + pool.name + "=" + size +
                    (pool.template_revision.empty() ? "" : "@" + pool.template_revision));
  }
  parts.push_back("maxUnavailable " + std::to_string(policy.max_unavailable));
  if (policy.min_ready > 0s) parts.emplace_back("minReadySeconds");
  if (policy.upgrade_in_place) parts.emplace_back("InPlace");
  if (spec.settings.encrypt_secrets) parts.emplace_back("encryptSecrets");
  if (!spec.settings.patches.empty()) parts.emplace_back("bad setting");
  if (policy.force) parts.emplace_back("force");
  if (!policy.gates.empty()) parts.emplace_back("gate");
  if (policy.drain.on_timeout == OnDrainTimeout::DeleteNode) parts.emplace_back("DeleteNode");
  if (!policy.reboot_token.empty()) parts.push_back(policy.reboot_token);
  return join(parts, ", ");
}

}  // namespace repool::test
