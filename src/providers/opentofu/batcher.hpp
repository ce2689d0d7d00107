// Gathers the calls of many threads into batches, since one apply takes about as long for many machines as
// for one. One of the callers serves each batch, while the others wait.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

#include "providers/provider.hpp"

namespace repool::opentofu {

struct Request {
  enum class Kind { Create, PowerOff, Destroy };

  Kind kind = Kind::Create;
  providers::CreateRequest order;  // To create.
  providers::Server server;        // The one that was made, or that is meant.
  Recheck recheck;
  std::exception_ptr failure;
  bool done = false;  // The Batcher's own.
};

using Batch = std::vector<Request*>;

class Batcher {
 public:
  // What `serve` throws fails the whole batch.
  explicit Batcher(std::function<void(const Batch&)> serve) : serve_(std::move(serve)) {}

  // Returns once it has been served, or throws its failure.
  providers::Server submit(Request request);

 private:
  void serve_waiting(std::unique_lock<std::mutex>& lock);

  std::function<void(const Batch&)> serve_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Batch waiting_;
  bool serving_ = false;
};

}  // namespace repool::opentofu
