#include "model/error.hpp"
#include "model/ipv4.hpp"
#include "model/settings.hpp"
#include "model/source_file.hpp"
#include "model/text.hpp"
#include "model/version.hpp"
#include "model/workload.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("durations are read and written as 90s, 30m and 1h30m") {
  CHECK(parse_duration("90s") == 90s);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("250ms") == 250ms);
  CHECK(parse_duration("0") == 0s);
  CHECK(format_duration(5400250ms) == "1h30m250ms");
  CHECK(format_duration(0s) == "0s");
  for (const char* text : {"", "30", "m", "-1s", "1.5h", "1d", "1 h", "99999999999s", "999999h"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_duration(text));
  }
}

TEST_CASE("times are read in any zone and written in UTC") {
  CHECK(parse_time("1970-01-02T00:00:01.250000Z") == Time(24h + 1250ms));
  CHECK(format_time(*parse_time("2024-03-01T01:30:00+02:00")) == "2024-02-29T23:30:00Z");
  for (const char* text :
       {"", "2024-03-01", "2023-02-29T00:00:00Z", "2024-03-01T00:00:00", "infinite-future",
        "99999999999-01-01T00:00:00Z", "27-1-1T0:0:0Z", " 2024-03-01T00:00:00Z", "2024-03-01T00:00:00Z "})
    CHECK_FALSE(parse_time(text));
}

TEST_CASE("versions compare by number, with or without the v") {
  CHECK(parse_version("v1.34.3+k3s1") == Version{1, 34, 3});
  CHECK(*parse_version("1.9.0") < *parse_version("1.10.0"));
  for (const char* text : {"1.30", "1..30.0", "1.30.x", "v"}) CHECK_FALSE(parse_version(text));
}

TEST_CASE("printable text keeps letters of any script, and escapes whatever could steer a terminal") {
  CHECK(printable("größe 日本") == "größe 日本");
  CHECK(printable("a\x1b[2J\r\nb") == "a\\x1b[2J\\x0d\\nb");
  CHECK(printable("\xc2\x9b \xe2\x80\xa8") == "\\u009b \\u2028");
  CHECK(printable("\xff\xe0\x80\x80\xe2") == "\\xff\\xe0\\x80\\x80\\xe2");
}

TEST_CASE("a shell word stays one word") {
  CHECK(shell_word("prod-web-1") == "prod-web-1");
  CHECK(shell_word("") == "''");
  CHECK(shell_word("it's $(x)") == "'it'\\''s $(x)'");
}

TEST_CASE("a long list is cut, and says by how much") {
  CHECK(list_some({"a", "b", "c"}) == "a, b, c");
  CHECK(list_some({"a", "b", "c", "d", "e"}) == "a, b, c and 2 more");
}

TEST_CASE("YAML and JSON files are sources, unless they are hidden") {
  for (const char* name : {"a.yaml", "a.YML", "a.json"}) CHECK(is_source_file_name(name));
  for (const char* name : {".gitlab-ci.yml", "a.yaml.orig", "README.md"})
    CHECK_FALSE(is_source_file_name(name));
}

TEST_CASE("a budget covers the pods of its namespace that its selector matches") {
  using Op = LabelRequirement::Operator;
  const Pod pod{.ns = "shop", .labels = {{"app", "db"}}};
  const auto covered_by = [&](std::vector<LabelRequirement> selector) {
    return covers({.ns = "shop", .selector = std::move(selector)}, pod);
  };
  CHECK(covered_by({}));
  CHECK(covered_by({{"app", Op::In, {"web", "db"}},
                    {"app", Op::Exists},
                    {"tier", Op::NotIn, {"x"}},
                    {"tier", Op::DoesNotExist}}));
  CHECK_FALSE(covered_by({{"app", Op::In, {"db"}}, {"tier", Op::Exists}}));
  CHECK_FALSE(covered_by({{"app", Op::NotIn, {"db"}}}));
  CHECK_FALSE(covers({.ns = "shop"}, pod));
  CHECK_FALSE(covers({.ns = "other", .selector = std::vector<LabelRequirement>()}, pod));
}

TEST_CASE("the nth mesh address goes with the nth part of the pod range") {
  CHECK(mesh_address("192.168.2.0/23", 0) == "192.168.2.1");
  CHECK(mesh_address("192.168.2.0/23", 509) == "192.168.3.254");
  CHECK_FALSE(mesh_address("192.168.2.0/23", 510));
  CHECK(node_pod_range("10.244.0.0/16", "192.168.2.0/23", "192.168.2.1") == "10.244.0.0/24");
  CHECK(node_pod_range("10.244.0.0/16", "192.168.2.0/23", "192.168.3.0") == "10.244.255.0/24");
  for (const char* address : {"192.168.3.1", "192.168.2.0", "10.0.0.1", ""})
    CHECK_THROWS_AS(node_pod_range("10.244.0.0/16", "192.168.2.0/23", address), Error);
}

TEST_CASE(
    "S3: the digest of settings is empty for the defaults, and stays the same from release to release") {
  CHECK(settings_digest({}, Role::Control).empty());
  CHECK(settings_digest({.image_repository = "registry.example.com"}, Role::Compute) == "v1-d30517f9a38c");
}

}  // namespace repool::test
