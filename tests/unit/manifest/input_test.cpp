#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "model/text.hpp"
#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

const std::string small_json = R"({
	"apiVersion": "claudie.io\/v1beta1", "kind": "InputManifest", "metadata": {"name": "shop"},
	"spec": {
		"providers": [{"name": "cloud", "providerType": "hetzner",
			"secretRef": {"name": "login", "namespace": "infra"}}],
		"nodePools": {"static": null, "dynamic": [
			{"name":"control","providerSpec":{"name":"cloud","region":"fsn1"},"serverType":"cpx22",
			 "image":"ubuntu-24.04","count":1},
			{"name": "web", "providerSpec": {"name": "cloud", "region": "fsn1"}, "serverType": "cpx32",
			 "image": "ubuntu-22.04", "count": 12, "labels": {"tier": "front"}},
			{"name": "db", "providerSpec": {"name": "cloud", "region": "nbg1"}, "serverType": "cpx42",
			 "image": "ubuntu-24.04", "count": 2}]},
		"kubernetes": {"clusters": [{"name": "prod", "version": "1.34.3", "network": "192.0.2.0/24",
			"pools": {"control": ["control"], "compute": ["web", "db"]}}]}
	}
})";

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit & 0xffU);
    bytes += static_cast<char>(big_endian ? unit & 0xffU : unit >> 8U);
  }
  return bytes;
}

std::u16string widened(std::string_view ascii) { return {ascii.begin(), ascii.end()}; }

std::string exported_list() {
  const auto item = edited(small_manifest, "  name: shop\n",
                           "  name: shop\n  namespace: infra\n  generation: 4\n  finalizers: [a]\n") +
                    "status: {state: DONE, clusters: {prod: {previous: []}}}";
  return "apiVersion: v1\nitems:\n- " + replaced_everywhere(item, "\n", "\n  ") +
         "\nkind: List\nmetadata: {}\n";
}

manifest::Loaded load_beside(const std::string& other) {
  return manifest::load({{"m.yaml", small_manifest}, {"other.yaml", other}}, "here");
}

TEST_CASE("a file as people save it reads like a clean one") {
  const auto expected = accepted(small_manifest);
  const auto crlf = replaced_everywhere(small_manifest, "\n", "\r\n");
  const std::vector<std::string> forms{
      crlf,
      replaced_everywhere(small_manifest, "\n", "\r"),
      replaced_everywhere(small_manifest, "\n", "  \n\t\n\t# note\n"),
      small_manifest.substr(0, small_manifest.size() - 1),
      "\xef\xbb\xbf" + crlf,
      "kind: Namespace\n---\n\xef\xbb\xbf" + small_manifest,
      utf16(u"\ufeff" + widened(crlf), false),
      utf16(u"\ufeff" + widened(crlf), true),
      utf16(widened(crlf), false),
      utf16(widened(crlf), true),
      "%YAML 1.2\n---\n" + small_manifest + "...\n",
      "kind: Namespace\n...\n" + small_manifest,
      "---\n---\n# nothing\n---\n" + small_manifest + "---\n\n---\n",
      small_json,
      replaced_everywhere(replaced_everywhere(small_json, "\n", ""), ": ", ":"),
      "[" + small_json + "]",
      "{\"kind\": \"Namespace\"}\n" + small_json,
      exported_list(),
      edited(exported_list(), "apiVersion: v1\n", "apiVersion: claudie.io/v1beta1\n"),
      edited(exported_list(), "kind: List", "kind: InputManifestList"),
  };
  for (const auto& form : forms) {
    CAPTURE(printable(form.substr(0, 60)));
    const auto loaded = load_text(form);
    CHECK(rendered(loaded) == "");
    CHECK(loaded.desired == expected);
  }
}

TEST_CASE("characters beyond ASCII survive UTF-16 and escapes") {
  const auto note_in = [](const std::string& text) {
    return accepted(text).clusters.at(0).pools.at(2).metadata.annotations.at("note");
  };
  const auto yaml = edited(small_manifest, "labels:\n          tier: front",
                           "annotations: {note: \"NOTE\"}\n        labels:");
  auto wide = widened(yaml);
  wide.replace(wide.find(u"NOTE"), 4, u"é€\U0001F600");
  CHECK(note_in(utf16(wide, false)) == "é€\U0001F600");
  CHECK(note_in(edited(yaml, "NOTE", "a\\_b")) == "a\u00a0b");
  CHECK(note_in(edited(small_json, R"("labels")",
                       R"("annotations": {"note": "\ud83d\ude00 \\ud83d"}, "labels")")) ==
        "\U0001F600 \\ud83d");
}

TEST_CASE("S5: anchors and merges work; own keys win, then the earlier map") {
  auto text = edited(small_manifest, "- name: control\n", "- &base\n        name: control\n");
  text = edited(text, "providerSpec: {name: cloud, region: fsn1}\n        serverType: cpx32",
                "<<: [{serverType: cpx32}, *base]");
  text = edited(text, "image: ubuntu-24.04\n        count: 2", "count: 2\n        <<: *base");
  CHECK(accepted(text) == accepted(small_manifest));
  CHECK(only_error(edited(small_manifest, "count: 2", "<<: 2")) == Containing{"<< can merge only a map"});
  CHECK(only_error(edited(small_manifest, "count: 2", "<<: *base")) == Containing{"has no anchor"});
  CHECK(only_error(small_manifest + "status: &loop [*loop]\n") == Containing{"inside the value"});
}

TEST_CASE("S5: a repeated key is an error that gives both lines") {
  CHECK(only_error(edited(small_manifest, "tier: front", "tier: front\n        \"count\": 3")) ==
        Containing{"m.yaml:24:9: error: key \"count\" is repeated: it is on line 21 and on line 24"});
  CHECK(only_error(edited(small_manifest, "count: 2", "<<: {count: 2, count: 3}")) ==
        Containing{"is repeated"});
}

TEST_CASE("tabs, conflict markers and broken encodings are named") {
  CHECK(only_error(edited(small_manifest, "        count: 2", "\tcount: 2")) ==
        Containing{"m.yaml:28:1: error: a tab is used for indentation"});
  CHECK(only_error(replaced_everywhere(small_manifest, "  ", "\t")) == Containing{"a tab"});
  CHECK(only_error(edited(small_manifest, "        count: 2", "        \tcount: 2")) == Containing{"a tab"});
  CHECK(only_error(replaced_everywhere(small_manifest, "  ", "\u00a0\u00a0")) ==
        Containing{"no-break space"});
  CHECK(only_error(
            edited(small_manifest, "  kubernetes:", "<<<<<<< HEAD\n=======\n>>>>>>> b\n  kubernetes:")) ==
        Containing{"m.yaml:29:1: error: a Git merge conflict marker"});
  CHECK(only_error(edited(small_manifest, "front", "fr\xe9nt")) ==
        Containing{"m.yaml:23:19: error: broken UTF-8"});
  CHECK(only_error(utf16(widened(small_manifest), false) + "x") == Containing{"broken UTF-16"});
}

TEST_CASE("what came along with a paste is named") {
  CHECK(only_error("```yaml\n" + small_manifest + "```\n") ==
        Containing{"m.yaml:1:1: error: a Markdown code fence"});
  CHECK(only_error(edited(small_manifest, "apiVersion: ", "apiVersion:\u00a0")) ==
        Containing{"m.yaml:1:12: error: a no-break space"});
  CHECK(only_error("// ours\n" + small_json) == Containing{"JSON has no comments"});
  CHECK(only_error(edited(small_json, "\t\t\"providers", "\t\t// ours\n\t\t\"providers")) ==
        Containing{"m.yaml:4:3: error: JSON has no comments"});
}

TEST_CASE("S1: a key that was cut before its colon is an error, not an empty value") {
  const auto head = small_manifest.substr(0, small_manifest.find("      - name: db"));
  CHECK(only_error(head + "          team") == Containing{"m.yaml:24:11: error: this line has no `: `"});
  CHECK(load_text(head + "          team:").desired.has_value());
}

TEST_CASE("S1: input without a manifest is an error") {
  CHECK(rendered(manifest::load({}, "infra/")) == Containing{"infra/: error: no InputManifest found"});
  for (const auto* text :
       {"", "\n", "# soon\n", "---\n", "{}", "kind: Namespace\n", "kind: List\nitems: []\n"}) {
    CHECK(only_error(text) == Containing{"no InputManifest found"});
  }
}

TEST_CASE("S1: compute has to be written out") {
  const auto head = small_manifest.substr(0, small_manifest.find("          compute:"));
  CHECK(only_error(head) == Containing{"has no compute"});
  CHECK(only_error(head + "          compute:\n") == Containing{"write [] for none"});
  CHECK(accepted(head + "          compute: []\n").clusters.at(0).pools.size() == 1);
}

TEST_CASE("S1: a file that cannot be read is an error, whatever the others hold") {
  const auto loaded = manifest::load({{"m.yaml", small_manifest}, {"b.yaml", "", "it is a submodule"}}, "");
  CHECK_FALSE(loaded.desired);
  CHECK(rendered(loaded) == Containing{"b.yaml: error: cannot read this file: it is a submodule"});
}

TEST_CASE("S1: a damaged manifest is never passed over for a sound one") {
  const std::vector<std::pair<std::string, std::string>> damaged{
      {edited(full_manifest, "InputManifest", "InputManifests"), "Did you mean \"InputManifest\"?"},
      {edited(full_manifest, "InputManifest", "Manifest"), "unknown kind"},
      {edited(full_manifest, "v1beta1", "v1"), "Did you mean \"claudie.io/v1beta1\"?"},
      {edited(full_manifest, "claudie.io", "example.com"), "unknown apiVersion"},
      {edited(full_manifest, "kind: InputManifest\n", ""), "has no kind"},
      {edited(full_manifest, "kind:", "Kind:"), "has no kind"},
      {edited(full_manifest, "apiVersion: claudie.io/v1beta1\n", ""), "has no apiVersion"},
      {full_manifest.substr(full_manifest.find("metadata")), "has no kind"},
      {"apiVersion: v1\nkind: Namespace\n" + full_manifest, "Put a line `---` between"},
      {edited(full_manifest, "  loadBalancers:", "---\n  loadBalancers:"), "a piece of a document"},
      {edited(full_manifest, "  loadBalancers:", "\x04  loadBalancers:"), "control character U+0004"},
      {edited(full_manifest, "hostname: k8s}", "hostname: k8s}\nstatus: 'open"), "never closed"},
      {" " + edited(full_manifest, "kind:", " kind:"), "does not belong to the document"},
      {edited(exported_list(), "kind: List\n", ""), "its kind is not List"},
      {edited(policy_document("{}"), "RolloutPolicy", "Policy"), "Did you mean \"RolloutPolicy\"?"},
      {edited(policy_document("{}"), "repool.dev/v1", "claudie.io/v1beta1"),
       "Did you mean \"repool.dev/v1\"?"},
      {edited(policy_document("{}"), "repool.dev/v1", "repool.io/v1"), "Did you mean \"repool.dev/v1\"?"},
      {"apiVersion: claud", "has no kind"},
  };
  for (const auto& [text, complaint] : damaged) {
    const auto loaded = load_beside(text);
    CHECK(rendered(loaded) == Containing{complaint});
    CHECK_FALSE(loaded.desired);
  }
}

// A cut at the end of a list item leaves a valid manifest, and no reader can tell. It must not be silent, and
// it must leave no cluster that differs in anything but that list: S2 guards a cluster that is gone.
TEST_CASE("S1: a manifest that is cut at any byte is refused, or whole, or warned of") {
  const auto whole = accepted(small_manifest);
  auto without_last_item = whole.clusters.at(0);
  std::erase_if(without_last_item.pools, [](const Pool& pool) { return pool.name == "db"; });
  for (std::size_t length = 0; length < small_manifest.size(); ++length) {
    CAPTURE(length);
    const auto loaded = load_text(small_manifest.substr(0, length));
    if (!loaded.desired) {
      CHECK(rendered(loaded) == Containing{"error: "});
    } else if (loaded.desired->clusters.empty()) {
      CHECK(rendered(loaded) == Containing{"has no cluster"});
      CHECK(loaded.desired->allow_destroy.empty());
    } else if (loaded.desired != whole) {
      CHECK(trim(small_manifest.substr(length)) == "- db");
      CHECK(loaded.desired->clusters == std::vector{without_last_item});
      CHECK(rendered(loaded) == Containing{"pool \"db\" is not used"});
    }
  }
}

TEST_CASE("S1: JSON that is cut at any byte is refused") {
  for (std::size_t length = 0; length < small_json.size(); ++length) {
    CAPTURE(length);
    CHECK_FALSE(load_text(small_json.substr(0, length)).desired);
  }
}

TEST_CASE("other documents in a repository are passed over") {
  for (const auto* other : {"kind: ConfigMap\ndata: {a: 1, a: 2}\n", "- hosts: all\n  vars: {a: !vault x}\n",
                            "apiVersion: example.com/v1\nkind: RolloutPolicy\n", "just text\n", "",
                            "apiVersion: claudie.io/v1beta1\nkind: Setting\n",
                            "kind: Kustomization\npatches: [{target: {kind: InputManifest}}]\n"}) {
    const auto loaded = load_beside(other);
    CHECK(rendered(loaded) == "");
    CHECK(loaded.desired == accepted(small_manifest));
  }
}

TEST_CASE("an unparsable file is passed over only if it has nothing to do with us") {
  for (const auto& other :
       Lines{"{{- if .Values.on }}\nnodeSelector:\n  claudie.io/nodepool: a: b\n{{- end }}\n",
             "{\n  // see: [1\n  \"strict\": true\n}\n", ",\n", "a: \xff\n", repeated("[", 100)}) {
    CAPTURE(printable(other));
    CHECK(rendered(load_beside(other)) == "");
    CHECK(load_beside(other).desired.has_value());
    CHECK_FALSE(load_beside(other + "\nkind: InputManifest\n").desired);
    CHECK_FALSE(load_beside(other + "\napiVersion: repool.dev/v1\n").desired);
  }
}

TEST_CASE("input past a limit is refused, and the limit is named") {
  const auto with_status = [](const std::string& status) {
    return small_manifest + "status: " + status + "\n";
  };
  const auto nested = [](std::size_t depth, const std::string& inner) {
    return repeated("[", depth) + inner + repeated("]", depth);
  };
  CHECK(accepted(with_status(nested(63, ""))) == accepted(small_manifest));
  CHECK(only_error(with_status(nested(64, ""))) == Containing{"limit of 64 levels"});
  CHECK(only_error(with_status("[&a " + nested(40, "") + ", " + nested(40, "*a") + "]")) ==
        Containing{"limit of 64 levels"});

  std::string laughs = "\n  - &a0 [x, x]";
  for (int level = 1; level < 40; ++level)
    laughs += fmt::format("\n  - &a{0} [*a{1}, *a{1}]", level, level - 1);
  CHECK(only_error(with_status(laughs)) == Containing{"limit of 100000 values"});
  CHECK(only_error(with_status("[&a " + std::string(100'000, 'x') + repeated(", *a", 200) + "]")) ==
        Containing{"limit of 16 MiB"});
  CHECK(only_error(with_status("'" + std::string(400'000, ',') + "'")) == Containing{"punctuation marks"});
  CHECK(only_error(std::string(largest_source_file + 1, '#')) ==
        Containing{"larger than the limit of 16 MiB"});
}

TEST_CASE("pools cannot multiply their metadata past the limit") {
  auto text = edited(small_manifest,
                     "labels:", "annotations: &big {a: " + std::string(250'000, 'x') + "}\n        labels:");
  text = edited(text, "count: 2\n", "count: 2\n        annotations: *big\n");
  for (int index = 0; index < 99; ++index) {
    text += fmt::format(
        "      - {{name: c{}, version: 1.34.3, network: 192.0.2.0/24,"
        " pools: {{control: [web], compute: [web, db]}}}}\n",
        index);
  }
  CHECK(refusal(text) == Containing{"past the limit of 64 MiB"});
}

TEST_CASE("random damage gives a result or an error, never an exception") {
  std::mt19937 random(3);
  const Lines pieces{"\n",   "  ", "- ", ": ", "[", "]", "{",  "}",       ",",       "'", "\"", "&a ",  "*a",
                     "<<: ", "!",  "?",  "~",  "|", "#", "\t", "\n---\n", "\n...\n", "0", "\\", "\xc3", ""};
  for (int round = 0; round < 300; ++round) {
    auto text = round % 2 == 0 ? full_manifest : small_json;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const auto at = random() % text.size();
      const auto length = random() % 8;
      text.replace(at, length, pieces[random() % pieces.size()]);
    }
    CAPTURE(text);
    const auto loaded = load_text(text);
    CHECK(loaded.desired.has_value() == (rendered(loaded).find("error: ") == std::string::npos));
  }
}

}  // namespace
}  // namespace repool::test
