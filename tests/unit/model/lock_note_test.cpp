#include "model/lock_note.hpp"

#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Node node_locked_for(const std::string& reason, const std::string& by = "ada") {
  return with_lock({.name = "db-1"}, {reason, by, *parse_time("2026-03-01T09:00:00Z")});
}

}  // namespace

TEST_CASE("a lock's note counts only beside the label's value that was written with it") {
  auto node = node_locked_for("the primary");
  CHECK(node.metadata.labels.at(keys::lock) == "since-20260301T090000Z");
  CHECK(lock_remark(node) == " (locked by ada at 2026-03-01T09:00:00Z: the primary)");
  for (const char* value : {"true", "", "since-20260301T090001Z"}) {
    node.metadata.labels[keys::lock] = value;
    CHECK(lock_remark(node) == "");
  }
  node.metadata.labels.clear();
  CHECK_FALSE(lock_note(node));
}

TEST_CASE("a note with no author does not inherit that of the note before") {
  const auto node = with_lock(node_locked_for("one"), {"two", "", *parse_time("2026-03-02T09:00:00Z")});
  CHECK(lock_remark(node) == " (locked at 2026-03-02T09:00:00Z: two)");
}

TEST_CASE("S30: a note that was edited in the cluster stays one short line of text") {
  CHECK(lock_remark(node_locked_for("a\n\x1b[2J", "\rroot")) ==
        R"( (locked by \x0droot at 2026-03-01T09:00:00Z: a\n\x1b[2J))");
  const std::string start(longest_lock_reason - 1, 'x');
  CHECK(lock_remark(node_locked_for(start + "é and more")).ends_with(": " + start + "...)"));
}

}  // namespace repool::test
