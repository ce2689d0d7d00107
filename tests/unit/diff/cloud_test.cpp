#include "model/identity.hpp"
#include "model/text.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

ClusterPlan plan_with(const Desired& before, const Desired& after, const CloudSurvey& survey,
                      Target target = Target::Real) {
  return diff::plan(after, diff::converged_records(before), {.target = target, .clouds = {{"prod", survey}}})
      .clusters.at(0);
}

Desired on_type(const std::string& type, const ModuleSettings& module = {}) {
  auto pool = control("cp", 1);
  pool.machine.provider_type = type;
  auto desired = prod({pool});
  desired.clusters[0].providers.at("cloud").module = module;
  return desired;
}

std::string first_risk(const Desired& desired, Target target = Target::Real) {
  return first_risk_of(plan_change(no_clusters(), desired, target));
}

}  // namespace

TEST_CASE("a provider is usable if it is Hetzner, or has a module and a place for its state") {
  CHECK(first_risk(on_type("hetzner")).empty());
  CHECK(first_risk(on_type("aws", {.backend_type = "s3"})).empty());
  CHECK(first_risk(on_type("gcp", {"./gcp", "gcs"})).empty());
  CHECK(first_risk(on_type("aws")).starts_with("blocker NoStateBackend"));
  CHECK(first_risk(on_type("gcp", {"./gcp"})).starts_with("blocker NoStateBackend"));
  CHECK(first_risk(on_type("gcp", {.backend_type = "gcs"})) ==
        Naming{"blocker Unsupported", "gcp", "providers.cloud.module"});
  CHECK(first_risk(on_type("gcp"), Target::Unknown).starts_with("warning Unsupported"));
  CHECK(first_risk(on_type("gcp"), Target::Sandbox).empty());
}

TEST_CASE("what a provider would leave out is Unsupported") {
  auto custom = on_type("hetzner");
  custom.clusters[0].pools[0].custom_templates = "example.com/ours";
  CHECK(first_risk(custom) == Naming{"blocker Unsupported", "templates", "example.com/ours"});
  CHECK(first_risk(custom, Target::Sandbox).starts_with("warning Unsupported"));

  const auto sized = [](Desired desired) {
    desired.clusters[0].pools[0].machine.gpu_count = 1;
    return first_risk(desired);
  };
  CHECK(sized(on_type("hetzner")) == Naming{"blocker Unsupported", "cp", "machineSpec"});
  CHECK(sized(on_type("aws", {.backend_type = "s3"})).starts_with("blocker Unsupported"));
  CHECK(sized(on_type("oci", {"./oci", "s3"})).empty());
  CHECK(first_risk(at({1, 30, 9}, {})) == Naming{"blocker Unsupported", "Kubernetes 1.31"});
}

TEST_CASE(
    "S26: Claudie's servers block a cluster of their name, and only warn people who still run Claudie") {
  const CloudSurvey survey{.foreign = {{"cloud", "Claudie", {"a-01", "a-02"}}}};
  CHECK(first_risk_of(plan_with(no_clusters(), prod({}), survey)) ==
        Naming{"blocker ForeignCluster", "cloud", "2 servers", "Claudie", "a-01", "a-02"});
  CHECK(
      risks_of(plan_with(prod({}), prod({}), survey, Target::Unknown)).starts_with("warning ForeignCluster"));
  CHECK_FALSE(is_refused(plan_with(prod({}), no_clusters({"prod"}), survey)));
}

TEST_CASE("a machine that is no longer sold blocks only a plan that needs another") {
  const auto web = compute("web", 1, "old-image");
  const CloudSurvey survey{.offers = {{spec_hash(web), {{"it is gone."}, {"it is rare."}}}}};
  CHECK(risks_of(plan_with(prod({web}), prod({web, compute("more", 1)}), survey)).empty());
  CHECK(split(risks_of(plan_with(prod({web}), prod({compute("web", 2, "old-image")}), survey)), '\n') ==
        EachNaming{{"blocker InvalidMachine", "web", "it is gone."},
                   {"warning MachineNotice", "web", "it is rare."}});
}

TEST_CASE("the cost is summed before, after and at the peak, and names the pools that it leaves out") {
  const auto before = compute("old", 3, "a");
  const auto after = compute("new", 2, "b");
  const auto racks = hosts("rack", {"h1"});
  const CloudSurvey survey{.offers = {{spec_hash(before), {.price = Price{"EUR", 10, 6000}}},
                                      {spec_hash(after), {.price = Price{"EUR", 25, 15000}}}}};
  CHECK(plan_with(prod({before, racks}), prod({after, racks}), survey).cost ==
        Cost{"EUR", 18000, 30000, 80, {"cp"}});
  CHECK(plan_with(prod({before}), no_clusters({"prod"}), survey).cost == Cost{"EUR", 18000, 0, 30, {"cp"}});
  CHECK_FALSE(plan_with(prod({}), prod({}), survey).cost);
}

TEST_CASE("S25: a provider's name cannot pass to another cloud while the status has it") {
  auto recorded = diff::converged_records(prod({}));
  recorded.at("prod").providers = {{"cloud", {"cloud", "aws"}}};
  CHECK(first_risk_of(diff::plan(prod({}), recorded, {Target::Real}).clusters.at(0)) ==
        Naming{"blocker ProviderChange", "cloud", "aws to hetzner"});
}

TEST_CASE("a changed backend is a warning") {
  const auto before = on_type("aws", {.backend_type = "s3", .backend_config = R"({"bucket":"a"})"});
  auto recorded = diff::converged_records(before);
  recorded.at("prod").providers = before.clusters[0].providers;
  const auto risks = [&](const Desired& after) {
    return risks_of(diff::plan(after, recorded, {Target::Real}).clusters.at(0));
  };
  CHECK(risks(before).empty());
  CHECK(risks(on_type("aws", {.backend_type = "s3", .backend_config = R"({"bucket":"b"})"}))
            .starts_with("warning BackendChange"));
}

TEST_CASE("S30: a provider that is on its way out needs its entry in the policy") {
  const ModuleSettings module{"./gcp", "gcs"};
  auto recorded = diff::converged_records(prod({}));
  recorded.at("prod").providers = {{"former", {"former", "gcp", {}, module}}};
  for (auto desired : {prod({}), no_clusters({"prod"})}) {
    CHECK(first_risk_of(diff::plan(desired, recorded, {Target::Real}).clusters.at(0)) ==
          Naming{"blocker ProviderChange", "providers.former"});
    desired.modules = {{"former", {"./gcp", "s3"}}, {"another", module}};
    CHECK(is_refused(diff::plan(desired, recorded, {Target::Real})));
    desired.modules = {{"former", {"./gcp-2", "gcs"}}};
    CHECK_FALSE(is_refused(diff::plan(desired, recorded, {Target::Real})));
  }
}

}  // namespace repool::test
