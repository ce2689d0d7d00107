#include "report/plan_markdown.hpp"

#include <algorithm>
#include <random>

#include "model/text.hpp"
#include "report/status_report.hpp"
#include "status/status_file.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

ClusterPlan replacement(const std::string& name, int nodes, const std::string& reason) {
  ClusterPlan cluster{.name = name,
                      .risks = {{"Unsupported", Severity::Warning, reason}},
                      .machines = {nodes, 2 * nodes, nodes}};
  for (const Change& change : {Change(CreateNode()), Change(RemoveNode())}) {
    const std::string pool = std::holds_alternative<CreateNode>(change) ? "new" : "old";
    for (int ordinal = 1; ordinal <= nodes; ++ordinal) {
      cluster.steps.push_back(
          {change, {pool + "-" + std::to_string(ordinal), name, Role::Compute, pool, ordinal}, reason});
    }
  }
  return cluster;
}

// What a forge would render as markup, by CommonMark's rule: a span runs to the next run of exactly as many
// backticks.
std::string outside_code_spans(const std::string& markdown) {
  std::string rest;
  for (const auto& line : split(markdown, '\n')) {
    const auto run_at = [&](std::size_t at) {
      return std::min(line.find_first_not_of('`', at), line.size()) - at;
    };
    for (std::size_t at = 0; at < line.size();) {
      const auto run = run_at(at);
      auto close = run == 0 ? std::string::npos : line.find('`', at + run);
      while (close != std::string::npos && run_at(close) != run)
        close = line.find('`', close + run_at(close));
      if (close == std::string::npos) rest += line.substr(at, std::max<std::size_t>(run, 1));
      at = close == std::string::npos ? at + std::max<std::size_t>(run, 1) : close + run;
    }
    rest += '\n';
  }
  return rest;
}

}  // namespace

TEST_CASE("a plan in Markdown has the verdict, totals and changes first, risks next, and the detail folded") {
  CHECK(report::plan_markdown({{replacement("prod", 1, "why")}}, {"a against b"}) ==
        R"(### Plan: 1 to create, 0 to update, 1 to remove.

`a against b`

| Cluster | Create | Upgrade | Update | Remove | Machines now | At the peak | After |
|---|--:|--:|--:|--:|--:|--:|--:|
| `prod` | 1 | 0 | 0 | 1 | 1 | 2 | 1 |

**New nodes**

- `prod`: 1 node of compute pool `new`: `why`

**Removals**

- `prod`: 1 node of compute pool `old`: `why`

**Warnings**

- **Unsupported** in `prod`: `why`

<details><summary>Steps, in order</summary>

| Cluster | Action | Node | Why |
|---|---|---|---|
| `prod` | create-node | `new-1` | `why` |
| `prod` | remove-node | `old-1` | `why` |

</details>
)");
}

TEST_CASE("any plan stays under the limit, keeps its blockers, and says what was cut") {
  Plan plan;
  for (int index = 0; index < 100; ++index)
    plan.clusters.push_back(replacement("c" + std::to_string(index), 20, std::string(2000, '`')));
  for (auto& cluster : plan.clusters) {
    cluster.updates = {{"v1.33", Lines(100, "RemovedApi")}};
    cluster.risks.push_back({"NowhereToGo", Severity::Warning, std::string(900, 'x'), std::string(900, 'y')});
    cluster.risks.back().waiver = Waiver::Accepted;
  }
  for (std::size_t index = 0; index < 50; ++index) plan.clusters[index].checks_only = true;
  plan.clusters.back().risks.push_back({"ImmutableField", Severity::Blocker, "no"});
  for (const std::size_t limit : {2'000U, 9'999U, 65'000U, 1'000'000U}) {
    const auto text = report::plan_markdown(plan, {.limit = limit});
    CHECK(text.size() <= limit);
    CHECK(text == Containing{"- **ImmutableField** in `c99`: `no`"});
    CHECK(text == Containing{" steps not shown."});
    CHECK((text == Containing{"<details>"}) == (text == Containing{"</details>"}));
    const auto preflight = report::preflight_markdown(plan, {.limit = limit});
    CHECK(preflight.size() <= limit);
    CHECK(preflight == Containing{"- **ImmutableField** in `c99`: `no`"});
  }
  const std::vector<manifest::Diagnostic> errors(200, {.file = "a.yaml", .message = std::string(500, 'x')});
  const auto refusal = report::refusal_markdown("Refused.", errors, {.limit = 9'999});
  CHECK(refusal.size() <= 9'999);
  CHECK(refusal == Containing{" errors not shown."});
}

TEST_CASE("S30: no text from a manifest or a cluster adds markup, a mention, a line or a table cell") {
  const Lines pieces{"`",          "``",   "@all",   "\n",     "\r", "|", "\\",  " ",
                     "</details>", "<!--", "[x](y)", "/merge", "#1", "é", "\xff"};
  const auto render = [](const std::string& text) {
    const manifest::Diagnostic warning{manifest::Diagnostic::Warning, text, 1, 1, text, text};
    auto cluster = replacement(text, 1, text);
    cluster.risks.push_back({text, Severity::Blocker, text, text, {text}, {text}, text});
    cluster.updates = {{text, {text}}};
    cluster.checks_only = true;
    const ClusterRecord record{.name = text,
                               .risks = cluster.risks,
                               .updates = cluster.updates,
                               .acceptances = {{text, false, "abc", text}},
                               .gates = {{text, text, text, GateStage::Until, text}}};
    const Plan plan{{cluster, {"other"}}};
    return report::plan_markdown(plan, {text, {warning}}) +
           report::preflight_markdown(plan, {text, {warning}}) + report::status_readme({{text, record}});
  };
  const auto harmless = render("plain text");
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text;
    for (auto length = 1 + random() % (round % 10 == 0 ? 400 : 6); length > 0; --length)
      text += pieces[random() % pieces.size()];
    const auto markdown = render(text);
    CHECK(outside_code_spans(markdown) == outside_code_spans(harmless));
    CHECK(std::ranges::count(markdown, '|') == std::ranges::count(harmless, '|'));
  }
}

}  // namespace repool::test
