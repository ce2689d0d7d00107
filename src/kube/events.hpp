// Writes Events on a thread of its own, so that no step waits for one or fails with one.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stop_token>
#include <thread>

#include "kube/client/client.hpp"
#include "model/event.hpp"

namespace repool::kube {

class EventWriter {
 public:
  explicit EventWriter(Client& client) : client_(client) {}
  // Gives those that are not written yet a second.
  ~EventWriter();

  // Each is tried once, in order. It is dropped if very many are waiting, or the server has lately said that
  // this login may write none.
  void post(const NodeEvent& event);

 private:
  struct Pending {
    NodeEvent event;
    Time at;
  };

  void run(const std::stop_token& stop);
  void write(const Pending& pending, const std::stop_token& stop);

  Client& client_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Pending> queue_;  // The first is being written.
  Time forbidden_until_;
  bool has_warned_ = false;
  std::jthread thread_;  // Last, since it uses the rest.
};

}  // namespace repool::kube
