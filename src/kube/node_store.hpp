// The Nodes as a watch reports them, overlaid with newer observations from direct calls until the watch
// catches up. A Node never goes back to an older version, and a deleted one never comes back. May be used
// from several threads.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "model/node.hpp"

namespace repool::kube {

class NodeStore {
 public:
  // `on_change` is called, with no lock held, after anything but a resource version changes in `all`.
  explicit NodeStore(std::function<void()> on_change) : on_change_(std::move(on_change)) {}

  std::vector<Node> all() const;
  std::optional<Node> find(const std::string& name) const;

  // From the watch, in its order.
  void begin_list();
  void add_listed(Node node);
  void end_list(const std::string& version);
  void watched(const Node& node);
  void watched_deletion(const Node& node);

  // From direct calls, in any order.
  void saw(const Node& node);
  // `last` is the Node as it was known before the call that found it gone.
  void saw_gone(const Node& last);

 private:
  struct Observation {
    Node node;
    bool gone = false;
    std::uint64_t lists_begun = 0;
  };

  std::optional<Node> shown(const std::string& name) const;
  std::vector<Node> all_shown() const;
  void change(const std::string& name, const std::function<void()>& edit);
  bool watch_has_passed(const Observation& observation) const;
  void drop_if_passed(const std::string& name);

  std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::map<std::string, Node> listed_;
  std::map<std::string, Node> watched_;
  std::string position_;  // The resource version that `watched_` is as of.
  std::map<std::string, Observation> observations_;
  std::uint64_t lists_begun_ = 0;
};

}  // namespace repool::kube
