#include "tests/support/fakes/fake_status_store.hpp"

namespace repool::test {
namespace {

class FakeLease : public apply::Lease {
 public:
  FakeLease(Timeline& timeline, StoredStatus& store, std::string cluster)
      : timeline_(timeline),
        store_(store),
        cluster_(std::move(cluster)),
        serial_(store.leases.at(cluster_).serial) {}

  ~FakeLease() override {
    if (!is_ours()) return;
    store_.leases[cluster_].holder.expires = timeline_.now() + 2min;
    if (!timeline_.killed) store_.leases.erase(cluster_);
  }

  void check() override {
    if (known_lost_ || store_.renewals_fail) throw apply::LeaseLost("the lease of " + cluster_ + " is lost");
  }

  void confirm() override {
    timeline_.call("confirm", [&] { known_lost_ = !is_ours(); });
    check();
  }

  void write(const ClusterRecord& record, const std::string& message) override {
    if (record.name != cluster_) throw Error("the lease of " + cluster_ + " is not that of " + record.name);
    confirm();
    timeline_.call("write " + to_string(record.phase), [&] {
      if (store_.records.contains(cluster_) && store_.records.at(cluster_) == record) return;
      store_.records[cluster_] = record;
      commit(message, to_string(record.phase));
    });
  }

  void erase(const std::string& message) override {
    confirm();
    timeline_.call("erase", [&] {
      if (store_.records.erase(cluster_) > 0) commit(message, "nothing");
    });
  }

 private:
  bool is_ours() const {
    const auto lease = store_.leases.find(cluster_);
    return lease != store_.leases.end() && lease->second.serial == serial_;
  }

  void commit(const std::string& message, const std::string& outcome) {
    store_.commits.push_back(message);
    timeline_.effects.push_back("record " + outcome);
  }

  Timeline& timeline_;
  StoredStatus& store_;
  std::string cluster_;
  int serial_;
  bool known_lost_ = false;
};

}  // namespace

Recorded FakeStatusStore::read() {
  return timeline_.call("read-status", [&] { return store_.records; });
}

std::variant<std::unique_ptr<apply::Lease>, apply::LeaseHolder> FakeStatusStore::acquire(
    const std::string& cluster) {
  return timeline_.call("acquire", [&]() -> std::variant<std::unique_ptr<apply::Lease>, apply::LeaseHolder> {
    const auto held = store_.leases.find(cluster);
    if (held != store_.leases.end() && held->second.holder.expires > timeline_.now())
      return held->second.holder;
    store_.leases[cluster] = {{holder_, Time::max()}, ++store_.leases_taken};
    return std::make_unique<FakeLease>(timeline_, store_, cluster);
  });
}

}  // namespace repool::test
