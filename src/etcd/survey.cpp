#include "etcd/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <map>
#include <set>
#include <thread>
#include <tuple>

#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::etcd {
namespace {

// Whether it met an election. All is then to be asked again, since the leader that it named may be the old
// one.
bool ask_peer(Answer& answer) {
  try {
    const auto status = answer.gateway->status();
    answer.status = status;
    if (status.learner) throw Unavailable("it is a learner");
    // Even a list that is out of date tells which peers its cluster has.
    answer.listed = answer.gateway->list_members();
    if (status.leader == 0) throw LeaderElection("it has no leader");
    answer.gateway->prove_quorum();
    answer.listed = answer.gateway->list_members();
    answer.has_quorum = true;
  } catch (const LeaderElection& error) {
    answer.problem = error.what();
    return true;
  } catch (const Error& error) {
    answer.problem = error.what();
  }
  return false;
}

// Returns those that met an election.
std::vector<Answer*> ask_at_once(const std::vector<Answer*>& answers) {
  std::vector<std::future<bool>> asking;
  asking.reserve(answers.size());
  for (auto* answer : answers) asking.push_back(std::async(std::launch::async, ask_peer, std::ref(*answer)));
  std::vector<Answer*> electing;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    if (asking[index].get()) electing.push_back(answers[index]);
  }
  return electing;
}

const Peer* peer_at(const std::vector<Answer>& answers, const std::string& peer_url) {
  const auto found =
      std::ranges::find_if(answers, [&](const Answer& answer) { return answer.peer.peer_url == peer_url; });
  return found == answers.end() ? nullptr : &found->peer;
}

// The etcd cluster that has the most peers, so that a stray member, which is its own quorum, is not believed.
std::uint64_t main_cluster(const std::vector<Answer>& answers) {
  std::map<std::uint64_t, std::set<std::string>> peers;
  for (const auto& answer : answers) {
    if (!answer.status) continue;
    auto& nodes = peers[answer.status->cluster_id];
    nodes.insert(answer.peer.node);
    for (const auto& member : answer.listed) {
      if (const auto* peer = peer_at(answers, member.peer_url)) nodes.insert(peer->node);
    }
  }
  const auto most =
      std::ranges::max_element(peers, {}, [](const auto& entry) { return entry.second.size(); });
  for (const auto& [id, nodes] : peers) {
    if (id == most->first || nodes.size() < most->second.size()) continue;
    throw Unavailable(fmt::format("cannot tell etcd's members: {} and {} are in different etcd clusters",
                                  list_some({most->second.begin(), most->second.end()}),
                                  list_some({nodes.begin(), nodes.end()})));
  }
  return most == peers.end() ? 0 : most->first;
}

[[noreturn]] void throw_no_quorum(const std::vector<Answer>& answers) {
  std::vector<std::string> problems;
  problems.reserve(answers.size());
  for (const auto& answer : answers) {
    problems.push_back(answer.peer.node + ": " +
                       (answer.has_quorum ? "it is in another etcd cluster" : answer.problem));
  }
  throw Unavailable(fmt::format("no etcd member that has a quorum answers ({})",
                                answers.empty() ? "there is no control machine" : join(problems, "; ")));
}

}  // namespace

void ask_peers(std::vector<Answer>& answers) {
  const auto deadline = std::chrono::steady_clock::now() + Gateway::short_limit;
  std::vector<Answer*> open;
  for (auto& answer : answers) {
    if (answer.gateway) {
      open.push_back(&answer);
    } else {
      answer.problem = "it cannot be reached";
    }
  }
  open = ask_at_once(open);
  while (!open.empty() && std::chrono::steady_clock::now() < deadline) {
    // Once any has a quorum the election is over, and one that knows no leader even then is cut off.
    const bool decided = std::ranges::any_of(answers, &Answer::has_quorum);
    std::this_thread::sleep_for(100ms);
    open = ask_at_once(open);
    if (decided) return;
  }
}

Survey judge(const std::vector<Answer>& answers) {
  const auto cluster = main_cluster(answers);
  std::map<std::uint64_t, std::pair<MemberStatus, const Answer*>> sound;
  for (const auto& answer : answers) {
    if (answer.has_quorum && answer.status && answer.status->cluster_id == cluster) {
      sound[answer.status->id] = {*answer.status, &answer};
    }
  }
  if (sound.empty()) throw_no_quorum(answers);
  const auto& [latest, reporter] =
      std::ranges::max_element(sound, {}, [](const auto& entry) { return entry.second.first.term; })->second;

  Survey survey{.members = reporter->listed};
  for (auto& member : survey.members) {
    const auto own = sound.find(member.id);
    const bool votes = own != sound.end() && !member.learner && !member.name.empty();
    member.leader = member.id == latest.leader;
    member.healthy = votes && !own->second.first.troubled;
    if (votes) {
      survey.voters.emplace(member.leader ? survey.voters.begin() : survey.voters.end(), member.id,
                            own->second.second->gateway);
    }
    const auto* peer = peer_at(answers, member.peer_url);
    if (member.name.empty() && peer != nullptr) member.name = peer->node;
  }
  std::ranges::sort(survey.members, {}, [](const EtcdMember& each) { return std::tie(each.name, each.id); });
  return survey;
}

}  // namespace repool::etcd
