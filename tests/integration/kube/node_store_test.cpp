#include "kube/node_store.hpp"

#include <random>

#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Node node_at(int version, const std::string& uid = "first") {
  return {.name = "n", .uid = uid, .resource_version = std::to_string(version)};
}

void list_into(kube::NodeStore& store, int version, const std::vector<Node>& nodes) {
  store.begin_list();
  for (const auto& node : nodes) store.add_listed(node);
  store.end_list(std::to_string(version));
}

std::string version_shown(const kube::NodeStore& store) {
  const auto nodes = store.all();
  return nodes.empty() ? "gone" : nodes.at(0).resource_version;
}

TEST_CASE("a list that began before an observation does not undo it, and one that began after it does") {
  kube::NodeStore store([] {});
  store.begin_list();
  store.add_listed(node_at(9));
  SUBCASE("a change") {
    store.saw(node_at(10));
    store.end_list("9");
    CHECK(version_shown(store) == "10");
  }
  SUBCASE("a deletion") {
    store.saw_gone(node_at(9));
    store.end_list("9");
    CHECK(version_shown(store) == "gone");
  }
  list_into(store, 3, {node_at(2)});
  CHECK(version_shown(store) == "2");
}

// One name's life: each version makes, changes or deletes the Node.
struct NodeHistory {
  explicit NodeHistory(std::mt19937& random) {
    for (int version = 1; version <= 14; ++version) {
      const bool existed = !states.empty() && exists.back();
      states.push_back(node_at(version, existed ? states.back().uid : "uid-" + std::to_string(version)));
      exists.push_back(!existed || random() % 4 != 0);
    }
  }

  std::vector<Node> states;
  std::vector<bool> exists;
};

TEST_CASE("however a watch and direct calls interleave, the Node shown is the latest that any has told of") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const NodeHistory history(random);
    kube::NodeStore store([] {});
    list_into(store, 1, {history.states[0]});
    std::size_t watched = 0;
    std::size_t latest = 0;
    while (watched + 1 < history.states.size()) {
      const bool by_watch = random() % 2 == 0;
      const auto told = by_watch ? ++watched : random() % history.states.size();
      if (history.exists[told]) {
        by_watch ? store.watched(history.states[told]) : store.saw(history.states[told]);
      } else {
        by_watch ? store.watched_deletion(history.states[told]) : store.saw_gone(history.states[told - 1]);
      }
      latest = std::max(latest, told);
      REQUIRE(version_shown(store) ==
              (history.exists[latest] ? history.states[latest].resource_version : "gone"));
    }
  }
}

}  // namespace
}  // namespace repool::test
