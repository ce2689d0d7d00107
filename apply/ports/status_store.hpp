// The port to the recorded status and the leases. Calls may come from several threads, and throw on failure.
#pragma once

#include <memory>
#include <string>
#include <variant>

#include "model/error.hpp"
#include "model/record.hpp"

namespace repool::apply {

class LeaseLost : public Error {
 public:
  using Error::Error;
};

// The sole right to change one cluster and its record. It renews itself, and destroying it frees it.
class Lease {
 public:
  virtual ~Lease() = default;

  // Throws LeaseLost if it is known to be lost, or was not renewed in time. Asks nobody.
  virtual void check() = 0;
  // As `check`, but asks the remote too; throws Unavailable if that does not answer.
  virtual void confirm() = 0;

  // Each confirms the lease, then makes one commit with this message. An unchanged record makes none.
  virtual void write(const ClusterRecord& record, const std::string& message) = 0;
  virtual void erase(const std::string& message) = 0;
};

struct LeaseHolder {
  std::string name;
  Time expires;  // By our own clock, unless it is renewed.
};

class StatusStore {
 public:
  virtual ~StatusStore() = default;

  // The records as the remote has them now. One that cannot be read throws; it is never left out.
  virtual Recorded read() = 0;
  // Takes the lease if it is free, or has been seen to go unrenewed for its whole term. Does not wait.
  virtual std::variant<std::unique_ptr<Lease>, LeaseHolder> acquire(const std::string& cluster) = 0;
};

}  // namespace repool::apply
