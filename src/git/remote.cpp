#include "git/remote.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "git/libgit.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

std::filesystem::path cache_folder_of(const Address& address, const RemoteOptions& options) {
  const auto identity = address.kind == Address::Kind::Ssh ? address.shown : address.origin + address.path;
  const auto root = options.cache_dir.empty() ? cache_directory() / "git" : options.cache_dir;
  return std::filesystem::absolute(root) / sha256(identity).substr(0, 24);
}

std::unique_ptr<Transport> transport_for(const Address& address, const RemoteOptions& options,
                                         const std::filesystem::path& folder) {
  if (address.kind == Address::Kind::Http) return http_transport(address, options, folder);
  if (address.kind == Address::Kind::Ssh) return ssh_transport(address, options);
  return local_transport(address);
}

// A rival that is in the middle of its push holds the ref's lock, but has not moved the ref yet.
bool may_be_contention(const std::string& refusal) {
  return mentions(refusal, {"failed to update ref", "failed to delete", "failed to lock", "cannot lock ref"});
}

[[noreturn]] void throw_refusal(const std::string& ref, const std::string& refusal) {
  const auto message = fmt::format("the remote rejected the push to {}: {}", ref, refusal);
  if (mentions(refusal, {".lock': File exists"})) throw Unavailable(message);
  throw Rejected(message);
}

}  // namespace

Remote::Remote(const RemoteOptions& options)
    : address_(parse_address(options.url)),
      folder_(cache_folder_of(address_, options)),
      timeout_(options.timeout),
      stop_(options.stop) {
  if (timeout_ <= 0ms || timeout_ > 24h) throw Error("--git-timeout must be more than 0, and at most 24h");
  transport_ = transport_for(address_, options, folder_);
  start_libgit2();
}

Deadlines Remote::usual_deadlines() const { return {timeout_, Steady::now() + 60 * timeout_, stop_}; }

Duration Remote::shortened_silence(Duration wish) const {
  return std::min(timeout_, std::max(wish, 3 * last_push_.load()));
}

Deadlines Remote::brief_deadlines() const {
  const auto silence = std::min<Duration>(shortened_silence(3s), 10s);
  // A remote that answers gets longer, since a whole fleet may be stopped at once and race for one branch.
  return {silence, Steady::now() + 1min, {}};
}

void Remote::persist(const std::function<void(const Deadlines&)>& action) const {
  constexpr int most_attempts = 3;
  const auto start = Steady::now();
  for (int attempt = 1;; ++attempt) {
    const bool stopping = stop_.stop_requested();
    const auto deadlines = stopping ? brief_deadlines() : usual_deadlines();
    try {
      return action(deadlines);
    } catch (const Unavailable& cause) {
      const bool cut_short = !stopping && stop_.stop_requested();
      const bool in_doubt = dynamic_cast<const ReplyLost*>(&cause) != nullptr;
      const bool failed_quickly = Steady::now() - start < deadlines.silence;
      if (!cut_short && (attempt >= most_attempts || !(in_doubt || failed_quickly))) throw;
      log::debug(fmt::format("asking {} again: {}", url(), cause.what()));
    }
    deadlines.back_off(2 * attempt);
  }
}

Connection Remote::connect(const Store& store, Service service, const Deadlines& deadlines) const {
  deadlines.left();
  return {*transport_, store, service, deadlines};
}

std::string Remote::download(const Store& store, const std::string& ref, const Deadlines& deadlines) const {
  auto connection = connect(store, Service::Fetch, deadlines);
  auto id = connection.listing().id_of(ref);
  if (!id.empty()) connection.download({ref});
  return id;
}

void Remote::update(const Store& store, const std::string& ref, History history, const Deadlines& deadlines,
                    const std::function<Verdict(const Listing&)>& decide) const {
  constexpr int most_rounds = 200;
  constexpr int most_waits_for_a_lock = 6;
  std::optional<std::string> refusal;
  std::string refused_at;
  int lock_waits = 0;
  for (int round = 0; round < most_rounds; ++round) {
    if (round > 0) deadlines.back_off(round - 1);
    auto connection = connect(store, Service::Push, deadlines);
    const auto tip = connection.listing().id_of(ref);
    // Servers word a lost race in many ways, but only after one has the ref moved.
    if (!refusal || tip != refused_at) {
      lock_waits = 0;
    } else if (!may_be_contention(*refusal) || ++lock_waits > most_waits_for_a_lock) {
      throw_refusal(ref, *refusal);
    }
    const auto verdict = decide(connection.listing());
    if (verdict.action == Verdict::Action::Leave) return;
    if (verdict.action == Verdict::Action::LookAgain) continue;
    const auto start = Steady::now();
    refusal = connection.push(ref, verdict.id, history);
    last_push_ = std::chrono::ceil<Duration>(Steady::now() - start);
    if (!refusal) return;
    refused_at = tip;
  }
  throw Unavailable(fmt::format("others moved {} first, {} times running", ref, most_rounds));
}

}  // namespace repool::git
