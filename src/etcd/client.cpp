#include "etcd/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "etcd/survey.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::etcd {
namespace {

std::string describe_member(const EtcdMember& member) {
  return member.name.empty() ? fmt::format("etcd member {:x}", member.id)
                             : fmt::format("etcd member {:x} ({})", member.id, printable(member.name));
}

class GatewayEtcd : public apply::Etcd {
 public:
  GatewayEtcd(std::function<std::vector<Peer>()> peers, std::stop_token stop)
      : peers_(std::move(peers)), stop_(std::move(stop)) {}

  std::vector<EtcdMember> members() override { return survey().members; }

  void move_leader(const EtcdMember& to) override {
    const auto failure = [&](std::string_view cause) {
      return fmt::format("cannot make {} the leader: {}", describe_member(to), cause);
    };
    // An election may come in between, so the outcome is measured.
    for (int attempt = 0; attempt < 4; ++attempt) {
      const auto now = survey();
      const auto heir = std::ranges::find(now.members, to.id, &EtcdMember::id);
      if (heir == now.members.end()) throw Error(failure("it is not a member"));
      if (heir->leader) return;
      if (!heir->healthy) throw Unavailable(failure("it is not a healthy voter"));
      const auto leader = std::ranges::find(now.members, true, &EtcdMember::leader);
      if (leader == now.members.end() || now.voters.front().first != leader->id) {
        throw Unavailable(failure("the present leader does not answer"));
      }
      now.voters.front().second->hand_leadership_to(to.id);
    }
    throw Unavailable(failure("the leadership keeps moving"));
  }

  void remove_member(const EtcdMember& member) override {
    const auto now = survey();
    if (std::ranges::find(now.members, member.id, &EtcdMember::id) == now.members.end()) return;
    const auto failure = [&](std::string_view cause) {
      return fmt::format("cannot remove {}: {}", describe_member(member), cause);
    };
    if (now.members.size() == 1) throw Error(failure("it is the only one"));
    // A member that removes itself may stop before it has answered.
    const auto other =
        std::ranges::find_if(now.voters, [&](const auto& voter) { return voter.first != member.id; });
    if (other == now.voters.end()) throw Unavailable(failure("no other voter answers"));
    try {
      other->second->remove(member.id);
    } catch (const Unavailable& error) {
      throw Unavailable(failure(error.what()));
    }
  }

 private:
  Survey survey() {
    auto answers = connect(peers_());
    ask_peers(answers);
    return judge(answers);
  }

  // A peer keeps its gateway, and with it its connection, for as long as its endpoint is the same.
  std::vector<Answer> connect(const std::vector<Peer>& peers) {
    std::vector<Answer> answers;
    std::map<std::string, std::shared_ptr<Gateway>> kept;
    const std::lock_guard lock(mutex_);
    for (const auto& peer : peers) {
      auto& answer = answers.emplace_back(Answer{.peer = peer});
      if (!peer.endpoint) continue;
      answer.gateway = gateways_[peer.node];
      if (!answer.gateway || answer.gateway->endpoint().url != peer.endpoint->url ||
          answer.gateway->endpoint().transport != peer.endpoint->transport) {
        answer.gateway = std::make_shared<Gateway>(*peer.endpoint, stop_);
      }
      kept[peer.node] = answer.gateway;
    }
    gateways_ = std::move(kept);
    return answers;
  }

  std::function<std::vector<Peer>()> peers_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Gateway>> gateways_;  // By node.
};

}  // namespace

std::shared_ptr<apply::Etcd> open_etcd(std::function<std::vector<Peer>()> peers, std::stop_token stop) {
  return std::make_shared<GatewayEtcd>(std::move(peers), std::move(stop));
}

}  // namespace repool::etcd
