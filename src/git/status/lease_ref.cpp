#include "git/status/lease_ref.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "git/error_text.hpp"
#include "git/status/lease_observation.hpp"
#include "git/status_layout.hpp"
#include "git/store.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

Duration renewal_age(Duration ttl) { return ttl / 3; }
// The last fifth is the margin for a change that has begun.
Duration greatest_age(Duration ttl) { return ttl - ttl / 5; }

std::string format_exact_time(Time time) {
  auto text = format_time(time);
  return text.insert(text.size() - 1, fmt::format(".{:03}", (time.time_since_epoch() % 1s).count()));
}

struct LeaseClaim {
  std::string holder;
  Duration term{};  // For how long the holder may act on it.
};

// The commit's date and its expiry are by one clock, so their difference holds however wrong that is. No
// holder asks for more than the longest TTL, so such a claim is given our own.
Duration term_of(const git_commit* commit, Time expires, Duration own_ttl) {
  const auto expiry = std::chrono::ceil<std::chrono::seconds>(expires.time_since_epoch());
  const std::chrono::seconds made(std::max<git_time_t>(git_commit_time(commit), 0));
  if (expiry <= made) return {};
  return expiry - made > longest_lease_ttl + 1s ? own_ttl : expires - Time(made);
}

LeaseClaim read_claim(const Store& store, const std::string& id, const std::string& ref, Duration own_ttl) {
  const auto commit = store.commit(id);
  std::optional<std::string> name;
  std::optional<Time> expires;
  for (const auto& line : split(git_commit_message(commit.get()), '\n')) {
    const auto value = trim(std::string_view(line).substr(line.find(':') + 1));
    if (line.starts_with("Holder:")) name = printable(value);
    if (line.starts_with("Expires:")) expires = parse_time(value);
  }
  if (name && expires) return {*name, term_of(commit.get(), *expires, own_ttl)};
  throw Error(
      fmt::format("{0} is not a lease; if no reconciler is running, delete it with: git push URL :{0}", ref));
}

}  // namespace

LeaseRef::LeaseRef(std::shared_ptr<Remote> remote, StatusStoreOptions options, std::string cluster)
    : remote_(std::move(remote)),
      options_(std::move(options)),
      cluster_(std::move(cluster)),
      ref_(lease_ref_name(options_.sandbox_id, cluster_)) {}

LeaseRef::~LeaseRef() {
  if (!renewer_.joinable()) return;
  renewer_.request_stop();
  renewer_.join();
  --remote_->leases_held;
  try {
    with_activity(fmt::format("free the lease on {} in {}", cluster_, remote_->url()), [&] { free(); });
  } catch (const std::exception& error) {
    log::warning(fmt::format("{}; it expires within {}", error.what(), format_duration(options_.lease_ttl)));
  }
}

std::optional<apply::LeaseHolder> LeaseRef::take() {
  std::optional<apply::LeaseHolder> rival;
  const LeaseObservation observation(remote_->observations_folder(), ref_);
  const auto try_to_take = [&](const Deadlines& deadlines) {
    push_claim(deadlines, [&](const Store& store, const Listing& listing) -> Verdict {
      auto tip = listing.id_of(ref_);
      if (tip.empty()) return offer(store);
      if (recognise(tip)) return age() < renewal_age(options_.lease_ttl) ? Verdict{} : offer(store);
      if (!store.has(tip)) tip = remote_->download(store, ref_, deadlines);
      if (tip.empty() || recognise(tip)) return {Verdict::Action::LookAgain};
      const auto claim = read_claim(store, tip, ref_, options_.lease_ttl);
      if (const auto left = claim.term - observation.note(tip); left > 0ms) {
        rival = {claim.holder, system_now() + left};
        return {Verdict::Action::Leave};
      }
      return tip == listing.id_of(ref_) ? offer(store) : Verdict{Verdict::Action::LookAgain};
    });
  };
  with_activity(fmt::format("take the lease on {} in {}", cluster_, remote_->url()),
                [&] { remote_->persist(try_to_take); });
  if (rival) return rival;
  observation.forget();
  renewer_ = std::jthread([this](const std::stop_token& stop) { keep_renewing(stop); });
  ++remote_->leases_held;
  return std::nullopt;
}

void LeaseRef::check() {
  const bool overdue = age() >= greatest_age(options_.lease_ttl);
  if (overdue) lose("it was not renewed in time");
  const std::lock_guard lock(mutex_);
  if (lost_) throw apply::LeaseLost(*lost_);
}

void LeaseRef::confirm(const Listing& listing) {
  const auto tip = listing.id_of(ref_);
  if (!recognise(tip)) lose(tip.empty() ? "its ref was deleted" : "another reconciler has taken it");
  check();
}

void LeaseRef::confirm() {
  check();
  with_activity(fmt::format("confirm the lease on {} in {}", cluster_, remote_->url()), [&] {
    remote_->persist([&](const Deadlines& deadlines) {
      remote_->lease_cache().use(deadlines, [&](const Store& store) {
        confirm(remote_->connect(store, Service::Fetch, deadlines).listing());
      });
    });
  });
}

std::string LeaseRef::write_claim(const Store& store, Time expires) const {
  // The nonce keeps two holders of one name from ever making the same commit.
  return store.write_commit(
      store.empty_tree(), "",
      fmt::format("Lease on {}\n\nHolder: {}\nExpires: {}\nNonce: {}", cluster_, printable(options_.holder),
                  format_exact_time(expires), random_hex(16)));
}

Verdict LeaseRef::offer(const Store& store) {
  constexpr std::size_t most_offers = 1000;
  const auto made = time_since_boot();
  const auto id = write_claim(store, system_now() + options_.lease_ttl);
  const std::lock_guard lock(mutex_);
  offers_.push_back({id, made});
  if (offers_.size() > most_offers) offers_.pop_front();
  return {Verdict::Action::Set, id};
}

bool LeaseRef::recognise(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto ours = std::ranges::find(offers_, id, &Offer::id);
  if (ours == offers_.end()) return false;
  renewed_ = std::max(renewed_, ours->made);
  return true;
}

void LeaseRef::push_claim(const Deadlines& deadlines,
                          const std::function<Verdict(const Store&, const Listing&)>& decide) {
  Verdict last;
  remote_->lease_cache().use(deadlines, [&](const Store& store) {
    remote_->update(store, ref_, History::Replaced, deadlines,
                    [&](const Listing& listing) { return last = decide(store, listing); });
  });
  recognise(last.id);
}

Duration LeaseRef::age() {
  const std::lock_guard lock(mutex_);
  return time_since_boot() - renewed_;
}

void LeaseRef::lose(const std::string& why) {
  const std::lock_guard lock(mutex_);
  if (lost_) return;
  lost_ = fmt::format("lost the lease on {}: {}", cluster_, why);
  if (!last_failure_.empty()) *lost_ += fmt::format(" (the last renewal failed: {})", last_failure_);
  lost_changed_.notify_all();
}

void LeaseRef::keep_renewing(const std::stop_token& stop) {
  const auto ttl = options_.lease_ttl;
  for (auto least_pause = 0ms;; least_pause = std::min<Duration>(ttl / 40, 5s)) {
    const auto pause = std::max(renewal_age(ttl) - age(), least_pause);
    std::unique_lock lock(mutex_);
    if (lost_changed_.wait_for(lock, stop, pause, [&] { return lost_.has_value(); })) break;
    if (stop.stop_requested()) return;
    lock.unlock();
    std::string failure;
    try {
      renew(stop);
    } catch (const std::exception& error) {
      failure = one_line(error.what());
      log::debug(fmt::format("cannot renew the lease on {}: {}", cluster_, failure));
    }
    lock.lock();
    last_failure_ = failure;
  }
  try {
    if (options_.on_lost) options_.on_lost();
  } catch (const std::exception& error) {
    log::error(error.what());
  }
}

void LeaseRef::renew(const std::stop_token& stop) {
  check();
  const auto ttl = options_.lease_ttl;
  // A call that hangs must leave time for another.
  const Deadlines deadlines{.silence = remote_->shortened_silence(std::max(ttl / 6, 500ms)),
                            .deadline = Steady::now() + greatest_age(ttl) - age(),
                            .stop = stop};
  push_claim(deadlines, [&](const Store& store, const Listing& listing) {
    confirm(listing);
    return age() < renewal_age(ttl) / 2 ? Verdict{} : offer(store);
  });
}

void LeaseRef::free() {
  const auto deadlines = remote_->brief_deadlines();
  const auto replace = [&](bool by_marker) {
    push_claim(deadlines, [&](const Store& store, const Listing& listing) -> Verdict {
      if (!recognise(listing.id_of(ref_))) return {Verdict::Action::Leave};
      return {Verdict::Action::Set, by_marker ? write_claim(store, Time{}) : ""};
    });
  };
  try {
    replace(false);
  } catch (const Rejected&) {
    replace(true);
  } catch (const ReplyLost&) {
    replace(false);
  }
}

}  // namespace repool::git
