// The StatusStore port in memory.
#pragma once

#include <map>
#include <memory>

#include "apply/ports/status_store.hpp"
#include "tests/support/fakes/timeline.hpp"

namespace repool::test {

// What a remote would hold.
struct StoredStatus {
  struct Holding {
    apply::LeaseHolder holder;
    int serial = 0;
  };
  Recorded records;
  std::map<std::string, Holding> leases;
  Lines commits;  // Their messages.
  int leases_taken = 0;
  bool renewals_fail = false;  // So that a holder knows by its own clock that its lease is over.
};

class FakeStatusStore : public apply::StatusStore {
 public:
  FakeStatusStore(Timeline& timeline, StoredStatus& store, std::string holder = "this run")
      : timeline_(timeline), store_(store), holder_(std::move(holder)) {}

  Recorded read() override;
  // A lease lasts until it is freed; that of a killed run, for two minutes more.
  std::variant<std::unique_ptr<apply::Lease>, apply::LeaseHolder> acquire(
      const std::string& cluster) override;

 private:
  Timeline& timeline_;
  StoredStatus& store_;
  std::string holder_;
};

}  // namespace repool::test
