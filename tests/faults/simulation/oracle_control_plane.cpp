// The promises about control nodes and etcd.
#include <algorithm>

#include "tests/faults/simulation/oracle.hpp"

namespace repool::test {

void Oracle::judge_upgrade(const Suspect& run, const Machine& machine) {
  std::vector<Version> members;
  for (const auto& entry : world_.cloud.machines) {
    const auto& host = world_.cloud.host(entry.first);
    if (host.contact != Contact::Answers) continue;
    object_unless(!host.failed_change || host.failed_change->commit != world_.cloud.context.commit,
                  "S41: a change that has failed is tried again for the same commit");
    if (host.etcd && world_.cloud.etcd().find(entry.first) != nullptr) members.push_back(*host.etcd);
  }
  if (machine.identity.role != Role::Control || members.empty() || run.spec()->version < newer) return;
  object_unless(std::ranges::max(members).minor == 6 || std::ranges::min(members) >= Version{3, 5, 32},
                "S44: etcd is upgraded while a member lacks its patch release");
}

void Oracle::judge_control_step(const Suspect& run, const PortCall& call) {
  const auto& name = call.subject;
  if (!has_api() || !made_.contains(name) || made_.at(name).identity.role != Role::Control) return;
  const auto& etcd = world_.cloud.etcd();
  const bool joins = call.verb == "join" && find_machine(name) != nullptr && !world_.cloud.host(name).set_up;
  const bool leaves = call.is({"withdraw", "remove-member"});
  if (!joins && !leaves &&
      !call.is({"upgrade", "upgrade-etcd", "reboot", "renew", "request-reboot", "power-cycle"}))
    return;
  if (!run.measured) return object_unless(false, "S19: etcd was not measured just before");

  int voters = 0;
  int healthy = 0;
  const EtcdMember* own = nullptr;
  for (const auto& member : *run.measured) {
    object_unless(made_.contains(member.name) || run.spec() == nullptr,
                  "S21: a control node changes beside an unexplained member");
    object_unless(!joins || member.healthy, "S21: a node joins an unhealthy etcd");
    if (member.name == name) {
      own = &member;
      continue;
    }
    voters += member.learner ? 0 : 1;
    healthy += member.healthy ? 1 : 0;
  }
  if (joins || own == nullptr || own->learner) return;
  if (leaves) {
    object_unless(healthy * 2 > voters, "S19: those who remain are no quorum");
  } else {
    object_unless(healthy * 2 > voters + 1 || (voters <= 1 && healthy == voters),
                  "S19: the others are no quorum");
  }
  if (call.verb == "remove-member") {
    object_unless(!own->leader, "S20: the leader is removed");
    object_unless(!etcd.serving.contains(name), "S20: a member is removed under its API server");
  }
  if (!is_alive(name)) return;
  for (const auto& other : *run.measured) {
    if (other.name == name || !other.healthy || !is_alive(other.name)) continue;
    const auto restart = restarted_.find(other.name);
    const bool is_restarting =
        restart != restarted_.end() && world_.now() < restart->second + world_.cloud.boot_time;
    object_unless(etcd.serving.contains(other.name) && !is_restarting,
                  "S19: two control nodes are disrupted at once");
  }
}

}  // namespace repool::test
