// What every StatusStore must do. Call `check_status_store_contract` from a test case that starts with an
// empty store; doctest enters that test case again for each part.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apply/ports/status_store.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

// Opens a status store of real clusters on the shared store, as another reconciler would.
using StatusStoreFactory = std::function<std::shared_ptr<apply::StatusStore>(const std::string& holder)>;
// Takes a cluster's lease away behind its holder's back, and leaves it free or expired.
using LeaseBreaker = std::function<void(const std::string& cluster)>;

inline std::unique_ptr<apply::Lease> must_acquire(apply::StatusStore& status_store,
                                                  const std::string& cluster) {
  auto outcome = status_store.acquire(cluster);
  if (const auto* holder = std::get_if<apply::LeaseHolder>(&outcome))
    throw Error(holder->name + " holds " + cluster);
  return std::move(std::get<0>(outcome));
}

// "nobody" if it was free; it is then free again.
inline std::string holder_of(apply::StatusStore& status_store, const std::string& cluster) {
  const auto outcome = status_store.acquire(cluster);
  const auto* holder = std::get_if<apply::LeaseHolder>(&outcome);
  return holder != nullptr ? holder->name : "nobody";
}

inline ClusterRecord status_store_record(const std::string& cluster,
                                         const std::string& message = "all is well") {
  return {.name = cluster,
          .manifest = "fleet",
          .source_path = "clusters",
          .observed_commit = std::string(40, 'a'),
          .phase = Phase::Waiting,
          .message = message,
          .conditions = {{"Ready", true, "NodesReady", "1 of 1", Time(1'700'000'000s)}},
          .network = "192.168.2.0/24",
          .initialised = true,
          .pools = {{.name = "web", .spec_hash = "v1-abc", .machine = {.server_type = "cx22"}}},
          .nodes = {{.identity = {cluster + "-web-1", cluster, Role::Compute, "web", 1, "v1-abc"},
                     .exists = true}}};
}

inline void check_status_store_records(apply::StatusStore& ours, apply::StatusStore& theirs) {
  SUBCASE("a new journal has no records, and a lease adds none") {
    CHECK(ours.read().empty());
    const auto lease = must_acquire(ours, "prod");
    CHECK(theirs.read().empty());
  }
  SUBCASE("the last record written is what everyone reads, also once the lease is freed") {
    auto lease = must_acquire(ours, "prod");
    lease->write(status_store_record("prod", "first"), "first");
    CHECK((theirs.read() == Recorded{{"prod", status_store_record("prod", "first")}}));
    lease->write(status_store_record("prod", "second"), "second");
    lease->write(status_store_record("prod", "second"), "the same again");
    lease.reset();
    CHECK((ours.read() == Recorded{{"prod", status_store_record("prod", "second")}}));
    CHECK((theirs.read() == ours.read()));
  }
  SUBCASE("S27: writing and erasing leave other clusters' records alone") {
    const auto prod = must_acquire(ours, "prod");
    const auto stage = must_acquire(theirs, "stage");
    prod->erase("nothing to erase yet");
    prod->write(status_store_record("prod"), "prod");
    stage->write(status_store_record("stage"), "stage");
    CHECK(ours.read().size() == 2);
    prod->erase("prod is gone");
    CHECK((theirs.read() == Recorded{{"stage", status_store_record("stage")}}));
  }
  SUBCASE("S28: a lease gives no right to another cluster's record") {
    CHECK_THROWS_AS(must_acquire(ours, "prod")->write(status_store_record("stage"), "wrong"), Error);
    CHECK(ours.read().empty());
  }
}

inline void check_status_store_leases(apply::StatusStore& ours, apply::StatusStore& theirs,
                                      const LeaseBreaker& break_lease) {
  SUBCASE("S28: a lease has one holder until it is freed") {
    auto lease = must_acquire(ours, "prod");
    CHECK(holder_of(theirs, "prod") == "ours");
    CHECK(holder_of(ours, "prod") == "ours");
    CHECK(holder_of(theirs, "stage") == "nobody");
    CHECK_NOTHROW(lease->check());
    CHECK_NOTHROW(lease->confirm());
    lease.reset();
    CHECK(holder_of(theirs, "prod") == "nobody");
  }
  SUBCASE("S28: a lost lease writes nothing, stays lost, and does not free its successor") {
    auto lease = must_acquire(ours, "prod");
    lease->write(status_store_record("prod"), "before");
    break_lease("prod");
    const auto successor = must_acquire(theirs, "prod");
    SUBCASE("found by confirming") { CHECK_THROWS_AS(lease->confirm(), apply::LeaseLost); }
    SUBCASE("found by writing") {
      CHECK_THROWS_AS(lease->write(status_store_record("prod", "late"), "late"), apply::LeaseLost);
    }
    SUBCASE("found by erasing") { CHECK_THROWS_AS(lease->erase("late"), apply::LeaseLost); }
    CHECK_THROWS_AS(lease->check(), apply::LeaseLost);
    lease.reset();
    CHECK_NOTHROW(successor->confirm());
    CHECK((theirs.read() == Recorded{{"prod", status_store_record("prod")}}));
  }
}

inline void check_status_store_contract(const StatusStoreFactory& open, const LeaseBreaker& break_lease) {
  const auto ours = open("ours");
  const auto theirs = open("theirs");
  check_status_store_records(*ours, *theirs);
  check_status_store_leases(*ours, *theirs, break_lease);
}

}  // namespace repool::test
