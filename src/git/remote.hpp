// What the source, the status branch and the leases share: the way to the remote, and its caches.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "git/cache.hpp"
#include "git/connection.hpp"

namespace repool::git {

// The remote refused a push, and not because a rival came first.
class Rejected : public Error {
 public:
  using Error::Error;
};

// What to do with a ref, having seen where it is.
struct Verdict {
  enum class Action { Leave, LookAgain, Set };

  Action action = Action::Leave;
  std::string id;  // For Set; empty deletes the ref.
};

class Remote {
 public:
  explicit Remote(const RemoteOptions& options);

  const std::string& url() const { return address_.shown; }

  // Three stores, since libgit2 tells the remote of its newest commits only, and stops at the first that is
  // known there. In one store, new status commits would hide the source, and all of it would come again.
  Cache source_cache() const { return {folder_ / "source.git", Cache::Surplus::Repacked}; }
  Cache status_cache() const { return {folder_ / "status.git", Cache::Surplus::Repacked}; }
  Cache lease_cache() const { return {folder_ / "leases.git", Cache::Surplus::Dropped}; }
  std::filesystem::path observations_folder() const { return folder_ / "sightings"; }

  // For work that a stop ends, and for work that must be brief whatever happens.
  Deadlines usual_deadlines() const;
  Deadlines brief_deadlines() const;
  // A limit on silence that is below the usual one, but not so low that this remote could finish no push.
  Duration shortened_silence(Duration wish) const;
  // For work that must survive a stop, a passing fault or a lost reply: `action` is then run again, a few
  // times at most. After a stop it gets brief deadlines.
  void persist(const std::function<void(const Deadlines&)>& action) const;

  Connection connect(const Store& store, Service service, const Deadlines& deadlines) const;
  // Downloads one ref and returns its ID, or nothing if the remote has no such ref.
  std::string download(const Store& store, const std::string& ref, const Deadlines& deadlines) const;
  // Compare-and-swap: asks `decide` again each time that a rival has moved the ref. Throws Rejected.
  void update(const Store& store, const std::string& ref, History history, const Deadlines& deadlines,
              const std::function<Verdict(const Listing&)>& decide) const;

  std::atomic<int> leases_held = 0;
  std::atomic<bool> has_fetched = false;

 private:
  Address address_;
  std::filesystem::path folder_;
  Duration timeout_;
  std::stop_token stop_;
  std::unique_ptr<Transport> transport_;
  mutable std::atomic<Duration> last_push_;  // How long it took.
};

}  // namespace repool::git
