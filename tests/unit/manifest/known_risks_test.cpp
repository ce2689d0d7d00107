#include "manifest/policy/risk_names.hpp"
#include "model/text.hpp"
#include "support/system.hpp"
#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

const std::string risks_header = "apiVersion: repool.dev/v1\nkind: KnownRisks\n";
const std::string two_risks = risks_header + R"(risks:
  - name: Slow
    severity: warning
    to: 1.30
    message: It is slow.
  - name: Hangs
    from: "<1.34"
    to: ">=1.34.0 <1.34.3"
    remedy: Wait.
    url: https://example.com/a
    message: |
      It hangs
      for good.
)";

std::string naming(const std::string& file, const std::string& more = "") {
  return small_manifest + policy_document("{knownRisks: '" + file + "', " + more + "}");
}

manifest::Loaded with_risk_file(const std::string& content, const std::string& more = "") {
  return manifest::load({{"m.yaml", naming("r.yaml", more)}}, "here",
                        [&](const std::string&, const std::string& name) {
                          return SourceFile{name, content};
                        });
}

manifest::Loaded with_risk(const std::string& fields) {
  return with_risk_file(risks_header + "risks: [{" + fields + "}]");
}

std::vector<KnownRisk> known_risks_of(const manifest::Loaded& loaded) {
  CHECK(rendered(loaded) == "");
  return accepted(loaded).clusters.at(0).policy.known_risks;
}

std::string sole_fault(const manifest::Loaded& loaded) {
  CHECK_FALSE(loaded.desired);
  CHECK_MESSAGE(loaded.diagnostics.size() == 1, rendered(loaded));
  return rendered(loaded);
}

TEST_CASE("the mode Preflight is the only one, and cannot be forced") {
  const auto with = [](const char* spec) { return small_manifest + policy_document(spec); };
  CHECK_FALSE(accepted(with("{force: true}")).any_checks_only);
  for (const auto* spec : {"{mode: Preflight}", "{mode: Preflight, force: false}"}) {
    CHECK(accepted(with(spec)).clusters.at(0).policy.checks_only);
    CHECK(accepted(with(spec) + "---\n" + full_manifest + policy_document("{}", "wide")).any_checks_only);
  }
  CHECK(only_error(with("{mode: Preflight, force: true}")) ==
        Containing{"force cannot be true together with `mode: Preflight`"});
  CHECK(only_error(with("{mode: Preflight, force: maybe}")) == Containing{"must be true or false"});
  CHECK(only_error(with("{mode: preflight}")) == Containing{"Did you mean \"Preflight\"?"});
  CHECK(only_error(with("{mode: ''}")) == Containing{"mode cannot be"});
  CHECK(only_error(with("\n  mode:")) == Containing{"mode has no value"});
}

TEST_CASE("S5: known risks are read by name, however their file was saved, and 1.30 stays 1.30") {
  const std::vector<KnownRisk> expected{
      {"Hangs",
       Severity::Blocker,
       {Version{1, 34, 0}, Version{1, 34, 3}},
       {std::nullopt, Version{1, 34, 0}},
       "It hangs for good.",
       "Wait.",
       "https://example.com/a"},
      {"Slow", Severity::Warning, {Version{1, 30, 0}, Version{1, 31, 0}}, {}, "It is slow."}};
  CHECK(known_risks_of(with_risk_file(two_risks)) == expected);
  CHECK(known_risks_of(with_risk_file("\xef\xbb\xbf" + replaced_everywhere(trim(two_risks), "\n", "\r\n"))) ==
        expected);
  CHECK(known_risks_of(with_risk_file(risks_header + "risks: []")).empty());
}

TEST_CASE("a range is a minor release, one version, or bounds that cannot be misread") {
  const auto going_to = [](const std::string& range) {
    return with_risk("name: A, message: b, to: '" + range + "'");
  };
  CHECK(known_risks_of(going_to("v1.34.2")).at(0).to == VersionRange{Version{1, 34, 2}, Version{1, 34, 3}});
  CHECK(known_risks_of(going_to(">=1.34")).at(0).to == VersionRange{Version{1, 34, 0}});
  CHECK(known_risks_of(going_to(">= 1.33.5, < 1.35")).at(0).to ==
        VersionRange{Version{1, 33, 5}, Version{1, 35, 0}});
  for (const auto* range : {"1", "1.34.", "1.34.x", "~1.34", "=1.34", "1.33 1.34", "1.33-1.34", ">=", " ",
                            "1.34,", "1.34.0-rc.1", ">=1.33 >=1.34", "1.34.2147483647", ">=1.33 || <1.30"})
    CHECK(sole_fault(going_to(range)) == Containing{"not a range of versions"});
  CHECK(sole_fault(going_to(">1.34")) == Containing{"Write >=1.35.0"});
  CHECK(sole_fault(going_to("<=1.34.2")) == Containing{"Write <1.34.3"});
  CHECK(sole_fault(going_to(">=1.34 <1.34")) == Containing{"no version is in"});
  CHECK(sole_fault(going_to("1.3")) == Containing{"made 1.3 of 1.30"});
  CHECK(sole_fault(with_risk_file(edited(two_risks, "1.30", ">=1.30"))) ==
        Containing{"Quote text that starts with >"});
}

TEST_CASE("a faulty known risk gives one error, in its own file") {
  for (const auto& each :
       StringMap{{"name: a-b, to: 1.34, message: m", "not a name in CamelCase"},
                 {"name: NowhereToGo, to: 1.34, message: m", "repool's own"},
                 {"name: A, to: 1.34, message: m}, {name: A, to: 1.35, message: m", "already used"},
                 {"name: A, message: m", "has no to"},
                 {"name: A, to: 1.34, message: ' '", "message is empty"},
                 {"name: A, to: 1.34, message: " + std::string(2001, 'm'), "longer than 2000"},
                 {"name: A, to: 1.34, from: 1.35, message: m", "swapped"},
                 {"name: A, to: 1.34, message: m, severity: Warning", "Did you mean \"warning\"?"},
                 {"name: A, to: 1.34, message: m, url: example.com", "not an http or https"},
                 {"name: A, to: 1.34, message: m, url: 'https://a:b@example.com'", "holds a login"}}) {
    const auto error = sole_fault(with_risk(each.first));
    CHECK(error == Containing{each.second});
    CHECK(error.starts_with("r.yaml:3:"));
  }
}

TEST_CASE("S1: a known-risks file that is empty, cut short or something else never reads as no risks") {
  for (std::size_t length = 0; length <= two_risks.find("It is slow"); ++length) {
    CAPTURE(length);
    CHECK_FALSE(with_risk_file(two_risks.substr(0, length)).desired);
  }
  CHECK(sole_fault(with_risk_file("")) == Containing{"which is empty"});
  CHECK(sole_fault(with_risk_file("kind: ConfigMap")) == Containing{"holds no KnownRisks document"});
  CHECK(only_error(naming("r.yaml")) == Containing{"cannot be read"});
  CHECK(only_error(small_manifest + policy_document("\n  knownRisks:")) == Containing{"has no value"});
}

TEST_CASE("S30: a file that is named as known risks, and is none, is not shown") {
  for (const auto* content : {"hunter2", "a: [hunter2", "kind: Secret\nstringData: {a: hunter2}"}) {
    const auto loaded = with_risk_file(content);
    CHECK_FALSE(loaded.desired);
    CHECK(rendered(loaded).find("hunter2") == std::string::npos);
  }
}

TEST_CASE("acceptRisks takes acceptable blockers and known risks, and says why it ignores the rest") {
  const auto accepting = [](const std::string& name) {
    return with_risk_file(two_risks, "acceptRisks: [" + name + "]");
  };
  for (const auto& [name, kind] : risk_types) {
    if (kind == RiskClass::AcceptableBlocker)
      CHECK(accepted(accepting(name)).clusters.at(0).policy.accept_risks.contains(name));
  }
  CHECK(accepted(accepting("Hangs")).clusters.at(0).policy.accept_risks.contains("Hangs"));
  for (const auto* entry : {"LocalDataLoss/Node/a", "UnmanagedPod/Pod/shop/debug", "Hangs/Version/v1.34.3"})
    CHECK(accepted(accepting(entry)).clusters.at(0).policy.accept_risks == std::set<std::string>{entry});
  for (const auto& each : StringMap{{"VersionSkew", "nothing accepts"},
                                    {"VersionSkew/Node/a", "nothing accepts"},
                                    {"LocalDataLoss/a", "names no object"},
                                    {"LocalDataLoss/Node/", "names no object"},
                                    {"LocalDataLoss Node a", "names no object"},
                                    {"NodeLocked", "nothing accepts"},
                                    {"SingleReplica", "needs no accepting"},
                                    {"Slow", "needs no accepting"},
                                    {"Hanks", "Did you mean \"Hangs\"?"}}) {
    const auto loaded = accepting(each.first);
    CHECK(rendered(loaded) == Containing{each.second});
    CHECK(accepted(loaded).clusters.at(0).policy.accept_risks.empty());
  }
  CHECK(sole_fault(with_risk_file("", "acceptRisks: [Hangs]")) == Containing{"which is empty"});
}

TEST_CASE("every risk in the manual's tables is known as repool's own") {
  int names = 0;
  for (const std::string page : {"concepts/changes", "reference/risks"}) {
    for (const auto& line : split(read_file(REPOOL_SOURCE_DIR "/docs/" + page + ".md"), '\n')) {
      const auto cells = split(line, '|');
      if (!line.starts_with("| `") || cells.size() < 3) continue;
      if (!trim(cells[1]).starts_with("blocker") && !trim(cells[1]).starts_with("warning")) continue;
      for (const auto& name :
           split(replaced_everywhere(replaced_everywhere(cells[0], "`", ""), ",", ""), ' ')) {
        CHECK_MESSAGE(manifest::is_own_risk(name), name);
        ++names;
      }
    }
  }
  CHECK(names > 20);
}

TEST_CASE("the known-risks file is found from the policy's own file, whatever path is given") {
  const TempDir root;
  root.write(".git/HEAD", "");
  root.write("shared/risks.txt", two_risks);
  const auto file = root.write("prod/m.yaml", naming("../shared/risks.txt"));
  root.write("a/b/notes", "");
  std::filesystem::create_symlink("../../prod/m.yaml", root.path() / "a/b/link.yaml");
  for (const auto& path : {root.path(), root.path() / "prod", file, root.path() / "a"})
    CHECK(known_risks_of(manifest::load_path(path)).size() == 2);
}

TEST_CASE("S30: a known-risks file has to be a file of the repository") {
  const TempDir root;
  const auto outside = root.write("outside.yaml", two_risks);
  root.write("repo/.git/risks", two_risks);
  std::filesystem::create_symlink(outside, root.path() / "repo/link");
  std::filesystem::create_directory_symlink("..", root.path() / "repo/up");
  for (const auto& each : StringMap{{outside.string(), "is an absolute path"},
                                    {"../outside.yaml", "it leads out of the repository"},
                                    {"link", "a symbolic link leads out"},
                                    {"up/outside.yaml", "a symbolic link leads out"},
                                    {".git/risks", "Git's own files"},
                                    {"https://example.com/r.yaml", "is a URL"},
                                    {"a\\b", "has a backslash"},
                                    {".", "it is a folder"},
                                    {"none.yaml", "No such file"}})
    CHECK(sole_fault(manifest::load_path(root.write("repo/m.yaml", naming(each.first)))) ==
          Containing{each.second});
}

TEST_CASE("S30: outside any repository, a known-risks file has to be in the folder that was given") {
  const TempDir root;
  root.write("r.yaml", two_risks);
  const auto file = root.write("prod/m.yaml", naming("../r.yaml"));
  CHECK(known_risks_of(manifest::load_path(root.path())).size() == 2);
  CHECK(sole_fault(manifest::load_path(file)) == Containing{"is in no Git repository"});
}

TEST_CASE("known risks among the manifests are checked once, and have no effect until they are named") {
  const TempDir root;
  root.write("m.yaml", naming("./r.yaml"));
  root.write("r.yaml", edited(two_risks, "1.30", "x"));
  CHECK(sole_fault(manifest::load_path(root.path() / ".")) == Containing{"not a range"});
  CHECK(known_risks_of(manifest::load_path(root.write("m.yaml", naming("m.yaml") + "---\n" + two_risks)))
            .size() == 2);
  CHECK(only_warning(small_manifest + "---\n" + two_risks) == Containing{"no policy here names this file"});
}

TEST_CASE("S1: known risks alone can be checked, and are no manifest") {
  CHECK(load_text(two_risks).only_known_risks);
  CHECK(only_error(two_risks) == Containing{"no InputManifest found"});
  CHECK(manifest::check_known_risks({{"a", two_risks}, {"b", two_risks}}).count == 4);
  CHECK_FALSE(manifest::check_known_risks({{"a", risks_header}}).count);
}

TEST_CASE("one policy loads without a manifest, and none or several is an error") {
  const TempDir root;
  const auto fault = [](const std::filesystem::path& path) {
    const auto loaded = manifest::load_policy(path);
    CHECK_FALSE(loaded.policy);
    return sole_fault({.diagnostics = loaded.diagnostics});
  };
  root.write("r.yaml", two_risks);
  root.write("other.yaml", "kind: ConfigMap\n---\n" + edited(small_manifest, "count: 12", "count: many"));
  CHECK(fault(root.path()) == Containing{"no RolloutPolicy found"});
  const auto file = root.write("p.yaml", policy_document("{knownRisks: r.yaml, maxUnavailable: 3}", "any"));
  for (const auto& path : {file, root.path()}) {
    const auto loaded = manifest::load_policy(path);
    CHECK(loaded.diagnostics.empty());
    CHECK(loaded.policy.value().max_unavailable == 3);
    CHECK(loaded.policy.value().known_risks.size() == 2);
  }
  root.write("q.yaml", policy_document("{}"));
  CHECK(fault(root.path()) == Containing{"there is another on " + file.string() + ":2"});
  CHECK(fault(root.write("q.yaml", policy_document("{deadAfter: soon}"))) == Containing{"not a duration"});
}

}  // namespace
}  // namespace repool::test
