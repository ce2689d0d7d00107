// Power cycles, with the real tofu and a module that has no provider.
#include "providers/opentofu/plan_guard.hpp"
#include "support/system.hpp"
#include "tests/integration/opentofu/helpers.hpp"

namespace repool::test {
namespace {

struct ToyMachine {
  std::unique_ptr<providers::Provider> open(const std::string& settings = "{}") const {
    return opentofu::open_provider(bench.toy_options("prod", settings));
  }

  TofuBench bench;
  providers::Server server = open()->create(toy_order(1));
};

TEST_CASE("S33: a power cycle may create and update, and nothing else") {
  const auto loses = [](Lines actions) {
    return !opentofu::losses({{{R"(vm.a["web"])", "vm", std::move(actions)}}}).empty();
  };
  CHECK_FALSE(loses({"update"}));
  CHECK_FALSE(loses({"create"}));
  CHECK(loses({"delete"}));
  CHECK(loses({"forget"}));
  CHECK(loses({"create", "delete"}));
  CHECK(loses({"delete", "create"}));
}

TEST_CASE_FIXTURE(ToyMachine,
                  "S33: a power cycle that would replace anything changes nothing, nor the record") {
  const auto state = bench.all_state();
  const auto applies = bench.applies();
  for (const char* settings :
       {R"({"replace_to_stop": true})", R"({"image": "new"})", R"({"network": "new"})"})
    CHECK_FALSE(open(settings)->power_cycle(server));
  CHECK(error_of([&] { open(R"({"note": "new"})")->power_cycle(server); }) ==
        Naming{"refused", "update", "terraform_data.network"});
  write_file(bench.toy_cloud() / (server.name + ".unlabelled"), "");
  CHECK(error_of([&] { open()->power_cycle(server); }) == Naming{server.name, "labels"});
  CHECK(bench.applies() == applies);
  CHECK(bench.all_state() == state);
}

TEST_CASE_FIXTURE(ToyMachine,
                  "S25: a power cycle that is killed between off and on is finished by the next") {
  bench.replace_next_apply(R"("$@" && echo 'kill -KILL $$' >"$BENCH/next-apply")");
  CHECK_THROWS_AS(open()->power_cycle(server), Error);
  CHECK_FALSE(open()->list().servers.at(0).running);

  const auto applies = bench.applies();
  CHECK(open()->power_cycle(server));
  CHECK(bench.applies() == applies + 1);
  const auto after = open()->list().servers.at(0);
  CHECK(after.running);
  CHECK(after.id == server.id);
  CHECK(read_file(bench.toy_cloud() / server.name) == toy_order(1).user_data);
}

TEST_CASE_FIXTURE(ToyMachine, "a power cycle does not make a machine whose creation broke off") {
  bench.replace_next_apply("kill -KILL $$");
  CHECK_THROWS_AS(open()->create(toy_order(2)), Error);
  const auto applies = bench.applies();
  CHECK(open()->power_cycle(server));
  CHECK(bench.applies() == applies + 2);
  CHECK(bench.toy_machines() == Lines{server.name});
}

}  // namespace
}  // namespace repool::test
