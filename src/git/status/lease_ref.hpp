// A lease as a ref on the remote. It points at a commit that names the holder and the expiry, and moves only
// by compare-and-swap. Another takes it over only after seeing it stand still for its whole term.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "git/remote.hpp"
#include "git/status/status_store.hpp"

namespace repool::git {

class LeaseRef {
 public:
  LeaseRef(std::shared_ptr<Remote> remote, StatusStoreOptions options, std::string cluster);
  // Frees the lease if it is still ours.
  ~LeaseRef();

  // Returns whoever holds it instead. Once taken, it is renewed in the background.
  std::optional<apply::LeaseHolder> take();

  // These throw LeaseLost: by the clock alone, by the given refs too, or by the refs that the remote has now.
  void check();
  void confirm(const Listing& listing);
  void confirm();

 private:
  // A commit of ours. Any of them may be at the ref, since a push can land although its reply is lost.
  struct Offer {
    std::string id;
    Duration made;  // Since boot.
  };

  std::string write_claim(const Store& store, Time expires) const;
  Verdict offer(const Store& store);
  // Whether the commit is ours. If so, the lease counts from when that was made.
  bool recognise(const std::string& id);
  void push_claim(const Deadlines& deadlines,
                  const std::function<Verdict(const Store&, const Listing&)>& decide);
  Duration age();
  void lose(const std::string& why);

  void keep_renewing(const std::stop_token& stop);
  void renew(const std::stop_token& stop);
  void free();

  std::shared_ptr<Remote> remote_;
  StatusStoreOptions options_;
  std::string cluster_;
  std::string ref_;

  std::mutex mutex_;
  std::condition_variable_any lost_changed_;
  std::deque<Offer> offers_;
  Duration renewed_{};  // Since boot.
  std::string last_failure_;
  std::optional<std::string> lost_;
  std::jthread renewer_;
};

}  // namespace repool::git
