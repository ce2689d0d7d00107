#include "model/field_path.hpp"
#include "model/placeholders.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

using StepKind = PathStep::Kind;

const Placeholders db_values{
    .pod = "db-1", .ns = "shop", .node = "n2.example", .ip = "fd00::7", .old_pod = "db-0", .old_node = "n1"};

TEST_CASE("a field path is made of keys, indexes, wildcards and matches") {
  CHECK(parse_field_path(".").empty());
  CHECK(parse_field_path(R"(.a["b.\"c"][2][*].[type=Ready][node=emqx@{ip}.x]["k.k"="v ]"].{pod})") ==
        std::vector<PathStep>{{.key = "a"},
                              {.key = "b.\"c"},
                              {.kind = StepKind::Index, .index = 2},
                              {.kind = StepKind::Every},
                              {.kind = StepKind::Match, .key = "type", .value = "Ready"},
                              {.kind = StepKind::Match, .key = "node", .value = "emqx@{ip}.x"},
                              {.kind = StepKind::Match, .key = "k.k", .value = "v ]"},
                              {.key = "{pod}"}});
}

TEST_CASE("a malformed field path is refused with what is wrong and where") {
  const auto error = [](const char* path) { return error_of([&] { parse_field_path(path); }); };
  for (const char* path : {"", "status.phase", "{.status}", "$.a"})
    CHECK(error(path) == Naming{"begin", "dot"});
  CHECK(error(".a..b") == Naming{"name", "character 4"});
  CHECK(error(".a.") == Naming{"name", "end"});
  CHECK(error(".a[0") == Naming{"]", "missing", "end"});
  CHECK(error(".a[\"b") == Naming{"\"", "missing", "end"});
  CHECK(error(".a[type==Ready]") == Naming{"value", "missing", "character 9"});
  CHECK(error(".a | length") == Naming{"dot", "[", "character 3"});
  for (const char* path :
       {".a[-1]", ".a[b]", ".a[]", ".a[?(@.b)]", ".a['b']", ".a[b!=c]", ".a[99999999999]"}) {
    CHECK(error(path) == Naming{"[key=value]", "character 4"});
  }
}

TEST_CASE("placeholders are filled, and other braces are left alone") {
  CHECK(fill_placeholders("{pod} {namespace} {node} {ip} {oldPod} {oldNode}", db_values) ==
        "db-1 shop n2.example fd00::7 db-0 n1");
  CHECK(fill_placeholders(R"({"a":"{pod}"} ${pod} {print $1} {Pod} {} {pod)", db_values) ==
        R"({"a":"db-1"} ${pod} {print $1} {Pod} {} {pod)");
}

TEST_CASE("an IPv6 address gets brackets only as a URL's host") {
  CHECK(fill_url_placeholders("http://{ip}:80/{ip}", db_values) == "http://[fd00::7]:80/fd00::7");
  CHECK(fill_url_placeholders("http://[{ip}]/", db_values) == "http://[fd00::7]/");
  CHECK(fill_url_placeholders("http://{ip}/", {.ip = "192.0.2.1"}) == "http://192.0.2.1/");
}

TEST_CASE("a value that is missing, or is not a name or an address, is never put in") {
  CHECK(error_of([] { fill_placeholders("{ip}", {}); }) == Naming{"{ip}", "no value"});
  for (const char* name : {"a b", "a;b", "a\"", "a/b", "..", "-x", "a\nb", "{node}"}) {
    CHECK(error_of([&] { fill_placeholders("{pod}", {.pod = name}); }) == Naming{"{pod}", "name", "address"});
    CHECK(fill_placeholders("{node}", {.pod = name, .node = "n"}) == "n");
  }
}

TEST_CASE("a near miss of a placeholder is found, and scripts and JSON are not") {
  CHECK(placeholder_typos("{Pod} {podName} {Pod} {{ .Node }} {old_pod} {podIP}") ==
        std::vector<PlaceholderTypo>{{"{Pod}", "{pod}"},
                                     {"{podName}", "{pod}"},
                                     {"{ .Node }", "{node}"},
                                     {"{old_pod}", "{oldPod}"},
                                     {"{podIP}", "{ip}"}});
  CHECK(placeholder_typos(R"({pod} ${POD} {"pod": 1} {print} {} %{http_code})").empty());
}

}  // namespace
}  // namespace repool::test
