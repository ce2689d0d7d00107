// The rule by which a plan is refused, on changes that a module without a provider cannot plan.
#include "model/text.hpp"
#include "providers/opentofu/plan_guard.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

using opentofu::Phase;

opentofu::PoolEntry pool_of_four() {
  opentofu::PoolEntry pool;
  pool.machines = {{"stays", {Phase::Made, {.id = "i-1"}}},
                   {"stops", {Phase::Made, {.id = "i-2", .running = false}}},
                   {"goes", {Phase::Gone, {.id = "i-3"}}},
                   {"comes", {}}};
  return pool;
}

std::string verdict_on(const opentofu::ResourceChange& change) {
  return join(opentofu::objections({{change}}, pool_of_four(), {"stops"}), "; ");
}

TEST_CASE(
    "the guard passes what belongs to the machines being served, new shared parts, firewalls and tags") {
  CHECK(verdict_on({R"(vm.a["goes"])", "vm", {"delete"}, "i-3"}) == "");
  CHECK(verdict_on({R"(module.node["goes"].disk.data[0])", "disk", {"delete"}}) == "");
  CHECK(verdict_on({R"(vm.a["comes"])", "vm", {"delete", "create"}}) == "");
  CHECK(verdict_on({R"(vm.a["stops"])", "vm", {"update"}, "i-2"}) == "");
  CHECK(verdict_on({"subnet.more", "subnet", {"create"}}) == "");
  CHECK(verdict_on({"aws_security_group.pool", "aws_security_group", {"update"}, "sg-1", {}, {"ingress"}}) ==
        "");
  CHECK(verdict_on({R"(vm.a["stays"])", "vm", {"update"}, "i-1", {}, {"tags", "tags_all"}}) == "");
}

TEST_CASE("the guard refuses all else, however the module names it") {
  // With its noun, since an address may hold the name too.
  const Naming stays{"machine stays"};
  CHECK(verdict_on({R"(vm.a["stays"])", "vm", {"update"}, "i-1", {}, {"size", "tags"}}) == stays);
  CHECK(verdict_on({R"(vm.a["stays"])", "vm", {"update"}, "i-1"}) == stays);
  CHECK(verdict_on({R"(vm.a["stays"])", "vm", {"create"}}) == stays);
  CHECK(verdict_on({R"(disk.a["stays"])", "disk", {"forget"}}) == stays);
  CHECK(verdict_on({R"(vm.a["goes"])", "vm", {"delete"}, "i-1"}) == stays);
  CHECK(verdict_on({R"(module.m["goes"].disk.a["stays"])", "disk", {"delete"}}) == stays);
  CHECK(verdict_on({"power.off", "power", {"create"}, "", {"i-1", "stopped"}}) == stays);
  const Naming shared{"depend"};
  CHECK(verdict_on({"disk.firewall[0]", "disk", {"delete"}}) == shared);
  CHECK(verdict_on({R"(disk.a["goes-2"])", "disk", {"delete"}}) == shared);
  CHECK(verdict_on({"network.a", "network", {"an-action-to-come"}}) == shared);
  CHECK(verdict_on({R"(vm.a["stops"])", "vm", {"delete", "create"}, "i-2"}) == shared);
  CHECK(join(opentofu::objections({.before = {{"stranger", {}}}}, {}, {}), "") ==
        Naming{"stranger", "record"});
}

TEST_CASE("a machine that stays may get back a part, and a fight with the cloud over it may pass") {
  opentofu::ModulePlan plan{.changes = {{R"(power.a["stays"])", "power", {"create"}, "", {"i-1"}}},
                            .existing = {{R"(vm.a["stays"])", "i-1"}}};
  CHECK(opentofu::objections(plan, pool_of_four(), {}).empty());
  plan.changes = {{R"(aws_ec2_instance_state.a["stays"])", "aws_ec2_instance_state", {"delete"}, "i-1"}};
  CHECK(opentofu::objections(plan, pool_of_four(), {}).empty());

  plan.changes = {{R"(power.a["stays"])", "power", {"update"}, "i-1"}};
  CHECK_FALSE(opentofu::only_fights_drift(plan, pool_of_four(), {}));
  plan.drifted = {{R"(power.a["stays"])", "i-1"}};
  CHECK(opentofu::only_fights_drift(plan, pool_of_four(), {}));
  plan.changes.push_back({"network.a", "network", {"delete"}});
  CHECK_FALSE(opentofu::only_fights_drift(plan, pool_of_four(), {}));
}

TEST_CASE("the guard refuses a plan after which a machine that stays is unknown, another one or off") {
  const auto verdict = [](const opentofu::Report& after) {
    const opentofu::ModulePlan plan{.imports = {R"(vm.a["comes"])"}, .after = after};
    const auto found = opentofu::output_objections(plan, pool_of_four(), {"stops"});
    CHECK(found.size() <= 1);
    return join(found, "; ");
  };
  CHECK(verdict({{"stays", {"i-1"}}}) == "");
  CHECK(verdict({}) == Naming{"stays", "i-1"});
  CHECK(verdict({{"stays", {"i-9"}}}) == Naming{"stays", "i-1"});
  CHECK(verdict({{"stays", {.id = "i-1", .running = false}}}) == Naming{"stays", "stopped"});
  CHECK(verdict({{"stays", {"i-1"}}, {"stops", {}}}) == Naming{"stops", "i-2"});
  CHECK(verdict({{"stays", {"i-1"}}, {"goes", {}}}) == Naming{"output", "machines", "goes"});
}

TEST_CASE("a plan that is incomplete or of another format is refused, and not quoted") {
  const StringMap causes{{R"({"format_version": "2.0"})", "format"},
                         {R"({"format_version": "1.2", "errored": true})", "incomplete"},
                         {R"({"format_version": "1.2", "resource_changes": [{"mode": "managed"}]})", "JSON"},
                         {"MARKER", "JSON"}};
  for (const auto& each : causes) {
    const auto error = error_of([&] { opentofu::read_module_plan(each.first); });
    CHECK(error == Naming{"plan", each.second});
    CHECK(error.find("MARKER") == std::string::npos);
  }
}

}  // namespace
}  // namespace repool::test
