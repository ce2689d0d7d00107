#include "sandbox/control_plane/etcd_join.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etcd/gateway.hpp"
#include "model/text.hpp"
#include "support/activity.hpp"
#include "support/log.hpp"

namespace repool::sandbox {
namespace {

// Repeats `step` for as long as it throws Unavailable, which is how etcd says "not yet". After that long, or
// at once if it is `hopeless`, the last failure is thrown.
void persist(
    const std::stop_token& stop, const std::function<void()>& step,
    const std::function<bool()>& hopeless = [] { return false; }) {
  const auto deadline = Steady::now() + 1min;
  while (true) {
    try {
      return step();
    } catch (const Unavailable&) {
      if (stop.stop_requested() || Steady::now() >= deadline || hopeless()) throw;
    }
    std::this_thread::sleep_for(100ms);
  }
}

class EtcdJoin {
 public:
  EtcdJoin(EtcdMembers& members, MachineStore& machine_store, const MachineRecord& record,
           const std::stop_token& stop)
      : members_(members), machine_store_(machine_store), record_(record), stop_(stop) {}

  void run() {
    // etcd takes a member only once all its voters have been in touch for five seconds.
    persist(
        stop_, [&] { become_listed(); }, [&] { return !all_voters_run(); });
    if (!own_.learner) return;
    if (record_.is_broken())
      throw Error("its etcd member does not start, since its server type is a broken one");
    if (!has_begun_) begin();
    persist(
        stop_, [&] { promote(); }, [&] { return !still_answers(); });
  }

 private:
  void measure() { listed_ = etcd_->members(); }

  bool find_own() {
    const auto found = std::ranges::find(listed_, peer_url_, &EtcdMember::peer_url);
    if (found != listed_.end()) own_ = *found;
    return found != listed_.end();
  }

  // The leader, since it alone can tell whether a learner has caught up.
  etcd::Gateway leader() {
    const auto found = std::ranges::find(listed_, true, &EtcdMember::leader);
    for (const auto& peer : members_.peers()) {
      if (found != listed_.end() && peer.peer_url == found->peer_url && peer.endpoint) {
        return etcd::Gateway(*peer.endpoint, stop_);
      }
    }
    throw Unavailable("etcd has no leader");
  }

  void become_listed() {
    measure();
    if (find_own()) return;
    // What it still has of a member that was removed would be refused by the others.
    machine_store_.install(record_.machine.id, [](Installation& installed) {
      installed.member_key.clear();
      installed.initial_cluster.clear();
      installed.founder = false;
    });
    has_begun_ = false;
    members_.settle();
    leader().add_learner(peer_url_);
    measure();
    if (!find_own()) throw Unavailable("its etcd member was removed at once");
  }

  bool all_voters_run() {
    const auto peers = members_.peers();
    return !listed_.empty() && std::ranges::all_of(listed_, [&](const EtcdMember& member) {
      const auto peer = std::ranges::find(peers, member.peer_url, &etcd::Peer::peer_url);
      return member.learner || (peer != peers.end() && peer->endpoint);
    });
  }

  bool still_answers() const {
    const auto now = machine_store_.find(record_.machine.id);
    return now && now->answers();
  }

  void begin() {
    std::vector<std::string> peers;
    peers.reserve(listed_.size());
    for (const auto& member : listed_) {
      // Only its own name matters, and that of an earlier machine may be the same.
      const auto name = member.id == own_.id ? record_.machine.identity.name : fmt::format("{:x}", member.id);
      peers.push_back(name + '=' + member.peer_url);
    }
    machine_store_.install(record_.machine.id, [&](Installation& installed) {
      installed.member_key = random_hex(8);
      installed.initial_cluster = join(peers, ",");
    });
    members_.settle();
  }

  void promote() {
    // A learner answers once it has told the others its name.
    etcd::Gateway(endpoint_of(members_, record_.machine), stop_).status();
    measure();
    leader().promote(own_.id);
    etcd::Gateway(endpoint_of(members_, record_.machine), stop_).prove_quorum();
  }

  EtcdMembers& members_;
  MachineStore& machine_store_;
  const MachineRecord& record_;
  const std::stop_token& stop_;
  const std::string peer_url_ = peer_url_of(record_.machine);
  const std::shared_ptr<apply::Etcd> etcd_ = etcd::open_etcd([this] { return members_.peers(); }, stop_);
  bool has_begun_ = !record_.installed.member_key.empty();
  std::vector<EtcdMember> listed_;
  EtcdMember own_;
};

}  // namespace

void enrol(EtcdMembers& members, MachineStore& machine_store, const MachineRecord& record,
           const std::stop_token& stop) {
  as_activity("join " + record.machine.identity.name,
              [&] { EtcdJoin(members, machine_store, record, stop).run(); });
}

void await_member(EtcdMembers& members, const Machine& machine, const std::stop_token& stop) {
  try {
    persist(stop, [&] { etcd::Gateway(endpoint_of(members, machine), stop).prove_quorum(); });
  } catch (const Error& error) {
    log::warning(fmt::format("{}: {}", machine.identity.name, error.what()));
  }
}

etcd::Endpoint endpoint_of(EtcdMembers& members, const Machine& machine) {
  for (const auto& peer : members.peers()) {
    if (peer.peer_url == peer_url_of(machine) && peer.endpoint) return *peer.endpoint;
  }
  throw Unavailable(fmt::format("no etcd member runs on {}", machine.identity.name));
}

}  // namespace repool::sandbox
