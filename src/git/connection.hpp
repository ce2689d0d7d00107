// One conversation in Git's smart protocol: the remote's refs, then at most one download or push.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "git/transport.hpp"
#include "model/error.hpp"

namespace repool::git {

class Store;

struct Listing {
  // The ID at each ref. An annotated tag also has "NAME^{}", for what it leads to.
  std::map<std::string, std::string> ids;
  std::string default_branch;

  // Empty if there is no such ref.
  std::string id_of(const std::string& ref) const;
};

// A push was sent, and may or may not have taken effect.
class ReplyLost : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

enum class History { Extended, Replaced };

class Connection {
 public:
  Connection(Transport& transport, const Store& store, Service service, const Deadlines& deadlines);
  ~Connection();

  const Listing& listing() const;

  // Brings what the store lacks of these refs, as they were listed. If it lacks nothing, nothing is sent.
  void download(const std::vector<std::string>& refs);

  // Sets `ref` to `id`, or deletes it if that is empty, on condition that it is still as it was listed.
  // Returns the remote's words if that refuses.
  std::optional<std::string> push(const std::string& ref, const std::string& id, History history);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace repool::git
