#include <fmt/format.h>

#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

const std::string secret_document =
    "apiVersion: v1\nstringData: {credentials: x, key: hunter2}\nkind: Secret\n";

TEST_CASE("a diagnostic gives the place, the line with a caret, and how to fix it") {
  CHECK(only_error(edited(small_manifest, "serverType: cpx32", "servertype: cpx32")) ==
        "m.yaml:19:9: error: unknown field \"servertype\" in nodePools.dynamic[web]\n"
        "  |         servertype: cpx32\n"
        "  |         ^\n"
        "  Did you mean \"serverType\"?\n");
}

TEST_CASE("colour is used only when it is asked for") {
  const manifest::Diagnostic warning{.level = manifest::Diagnostic::Warning, .file = "f", .message = "odd"};
  CHECK(render(warning, false) == "f: warning: odd\n");
  CHECK(render(warning, true) == Containing{"\x1b[1;33mwarning:\x1b[0m odd"});
}

TEST_CASE("columns count characters, and a long line is cut around the caret") {
  const auto notes = "annotations: {a: " + repeated("é", 500) + ", b/: " + repeated("x", 500) + "}";
  const auto text = only_error(edited(small_manifest, "count: 2", "count: 2\n        " + notes));
  CHECK(text == Containing{"m.yaml:29:528: error"});
  CHECK(text == Containing{"  | ..." + repeated("é", 49) + ", b/: " + repeated("x", 96) + "...\n  | " +
                           std::string(54, ' ') + "^\n"});
}

TEST_CASE("errors of the schema and of the rules come in one run, in order") {
  auto text = edited(small_manifest, "- db\n", "- bd\n");
  text = edited(edited(text, "count: 12", "count: many"), "tier: front",
                "repool.dev/a: b\n        a: 1\n        b: 2");
  std::vector<int> lines;
  for (const auto& diagnostic : load_text(text).diagnostics) lines.push_back(diagnostic.line);
  CHECK(lines == std::vector{21, 23, 24, 25, 41});
}

TEST_CASE("a flood of errors is cut short, and the rest are counted") {
  std::string fields;
  for (int index = 0; index < 150; ++index) fields += fmt::format("field{}: x\n", index);
  const auto loaded = load_text(small_manifest + fields);
  REQUIRE(loaded.diagnostics.size() == 101);
  CHECK(loaded.diagnostics.back().message == "50 more errors not shown");
}

TEST_CASE("S30: a manifest cannot steer the terminal") {
  const auto text = edited(small_manifest, "spec:\n", "spec:\n  \"\\e[2J\": \u009b2J\n");
  const auto shown = rendered(manifest::load({{"a\x1b.yaml", text}}, ""));
  CHECK(shown == Containing{"a\\x1b.yaml:6:3: error: unknown field \"\\x1b[2J\""});
  CHECK(shown == Containing{"\\u009b2J"});
  CHECK(shown.find('\x1b') == std::string::npos);
}

TEST_CASE("S30: no diagnostic shows a secret") {
  const std::vector<std::string> inputs{
      small_manifest + "---\nkind: Secret\nstringData:\n  key: hunter2: x\n",
      small_manifest + "---\ndata:\n  key: \"hunter2",
      small_manifest + "---\nkind: Secret\nstringData:\n\tkey: hunter2\n",
      small_manifest + "---\nkind: Secret\nstringData:\n  key: *hunter2\n",
      small_manifest + "---\n  key: hunter2\n",
      small_manifest + "stringData: {key: hunter2}\n",
      small_manifest + secret_document,
      "key: hunter2: x\n",
      "%YAML hunter2\n---\n",
      R"({"kind": "List", "items": [{"kind": "Secret", "data": {"key": "hunter2"}}, {"kind": "InputManifest"}]})",
      edited(small_manifest, "{name: login, namespace: infra}", "{name: login}\n      credentials: hunter2"),
  };
  for (const auto& input : inputs) {
    const auto shown = refusal(input);
    CAPTURE(shown);
    CHECK(shown.find("hunter2") == std::string::npos);
  }
}

TEST_CASE("a manifest's own lines are shown, even beside a Secret") {
  CHECK(only_error(secret_document + "---\n" + edited(small_manifest, "count: 2", "count: two")) ==
        Containing{"|         count: two\n"});
  CHECK(only_error(edited(small_manifest, "count: 2", "count: 2: 3")) ==
        Containing{"|         count: 2: 3\n"});
}

}  // namespace
}  // namespace repool::test
