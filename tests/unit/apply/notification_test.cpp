#include "model/error.hpp"
#include "tests/unit/apply/canaries.hpp"

namespace repool::test {
namespace {

using Event = Notification::Event;
using Events = std::vector<Event>;

struct NotifiedWorld : World, apply::Notifier {
  NotifiedWorld() : World(old_pool(2)) { api().add_app({.name = "web", .replicas = 2}); }

  void send(const NotificationWebhook& /*webhook*/, const Notification& notification) override {
    events.push_back(notification.event);
    if (is_down) throw Error("it answered HTTP 500");
  }

  std::string roll(Desired desired, Duration timeout = 30min) {
    desired.clusters[0].policy.notifications = {{.secret = {"chat"}}};
    const auto ports = [this](const std::string&) {
      return apply::Ports{cloud, cloud, runner_clock, status_store, *this, this};
    };
    const apply::ReconcileRequest request{
        std::move(desired), {"abc", "A Tester", "Change", ".", "box"}, now() + timeout, [] { return false; }};
    return to_string(one_run({ports, runner_clock}, request, store.records).records.at("prod").phase);
  }

  Events events;
  bool is_down = false;
};

}  // namespace

TEST_CASE_FIXTURE(NotifiedWorld,
                  "a rollout's start, its wait for a person and its end are told once, over several runs") {
  CHECK(roll(old_pool(3)) == "Converged");
  CHECK(events.empty());
  const auto desired = new_pool(2, with_canary({.needs_approval = true}));
  for (int run = 0; run < 5; ++run) CHECK(roll(desired, 4min) == "Waiting");
  CHECK((events == Events{Event::Started, Event::NeedsPerson}));
  approve(*this);
  for (int run = 0; run < 2; ++run) CHECK(roll(desired) == "Converged");
  CHECK((events == Events{Event::Started, Event::NeedsPerson, Event::Finished}));
}

TEST_CASE_FIXTURE(NotifiedWorld, "each halt is told once, and before the pods are back") {
  api().fail_on("web", "new");
  before_call = [&](const std::string& call) {
    if (call.starts_with("update-node new/") && !did({"evict"}).empty()) CHECK(events.size() >= 2);
  };
  for (int run = 0; run < 2; ++run) roll(new_pool(2, with_canary()));
  CHECK((events == Events{Event::Started, Event::Halted}));
  approve(*this, true);
  roll(new_pool(2, with_canary()));
  CHECK(roll(old_pool(2, with_canary())) == "Converged");
  CHECK((events == Events{Event::Started, Event::Halted, Event::Halted, Event::Finished}));
}

TEST_CASE_FIXTURE(NotifiedWorld, "a check needs a person only once it has held the rollout for ten minutes") {
  api().gated.refuse("errors", "too many");
  roll(new_pool(2, checked()), 5min);
  CHECK((events == Events{Event::Started}));
  roll(new_pool(2, checked()), 10min);
  CHECK((events == Events{Event::Started, Event::NeedsPerson}));
}

TEST_CASE_FIXTURE(NotifiedWorld, "a failed delivery is a warning, and holds nothing up") {
  is_down = true;
  CHECK(roll(new_pool(2)) == "Converged");
  CHECK(times_logged(*this, Naming{"warning", "chat", "HTTP 500"}) == 2);
}

}  // namespace repool::test
