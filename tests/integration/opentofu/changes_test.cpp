// Making, listing and deleting machines, with the real tofu and a module that has no provider.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/system.hpp"
#include "tests/integration/opentofu/helpers.hpp"

namespace repool::test {
namespace {

namespace fs = std::filesystem;
using opentofu::open_provider;

// As a person would, behind repool's back.
void run_in_pool(const TofuBench& bench, const Lines& arguments) {
  const TempDir folder;
  folder.write("main.tf.json", R"({"terraform": {"backend": {"local": )" + bench.backend_config() + "}}}");
  Command command{{"tofu", "init"}, {{"TF_WORKSPACE", bench.workspaces().at(1)}}, folder.path()};
  REQUIRE(run_process(command, 1min).errors == "");
  command.arguments.pop_back();
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  REQUIRE(run_process(command, 1min).exit_code == 0);
}

TEST_CASE(
    "calls that come together share an apply, and a new run lists their machines from the backend alone") {
  const TofuBench bench;
  auto provider = open_provider(bench.toy_options("prod"));
  CHECK(listed_by(*provider) == Lines{});
  CHECK(bench.workspaces() == Lines{});

  const auto first = provider->create(toy_order(1));
  CHECK(first.address == "127.0.0.1");
  CHECK(first.disk_paths == Lines{"/dev/toy"});
  CHECK(read_file(bench.toy_cloud() / first.name) == toy_order(1).user_data);
  CHECK(together({[&] { provider->create(toy_order(2)); }, [&] { provider->create(toy_order(3)); },
                  [&] { provider->create(toy_order(4)); }, [&] { provider->destroy(first); }}) ==
        Lines(4, no_failure));
  CHECK(bench.applies() < 5);
  CHECK(bench.toy_machines() == Lines{toy_name(2), toy_name(3), toy_name(4)});

  auto options = bench.toy_options("prod");
  options.read_folder = [](const std::string&) -> std::vector<SourceFile> {
    throw Error("the module was read");
  };
  CHECK(listed_by(*open_provider(options)) == bench.toy_machines());

  const auto servers = provider->list().servers;
  provider->power_off(servers[0]);
  CHECK_FALSE(provider->list().servers[0].running);
  CHECK(provider->list().servers[1].running);
  CHECK(error_of([&] { provider->create(toy_order(2)); }) == Naming{toy_name(2), "off"});

  together({[&] { provider->destroy(servers[0]); }, [&] { provider->destroy(servers[1]); },
            [&] { provider->destroy(servers[2]); }});
  provider->tidy();
  CHECK(bench.toy_machines() == Lines{});
  CHECK(bench.workspaces() == Lines{});
  provider.reset();
  CHECK(fs::is_empty(bench.cache() / "repool/tofu"));
}

TEST_CASE(
    "S26: one backend keeps clusters and providers apart, and a machine without our labels is left alone") {
  const TofuBench bench;
  auto options = bench.toy_options("prod");
  options.recheck_after = 0s;
  const auto provider = open_provider(options);
  const auto server = provider->create(toy_order(1));

  options.provider.name = "other";
  for (const auto& others : {options, bench.toy_options("prod-web")}) {
    const auto other = open_provider(others);
    CHECK(listed_by(*other) == Lines{});
    other->destroy(server);
    other->tidy();
  }
  auto namesake = server;
  namesake.id = "an-earlier-one";
  provider->destroy(namesake);
  auto usurper = toy_order(1);
  usurper.identity.spec_hash = "v1-other";
  CHECK(error_of([&] { provider->create(usurper); }) == Naming{server.name, server.id});

  write_file(bench.toy_cloud() / (server.name + ".unlabelled"), "");
  CHECK(listed_by(*provider) == Lines{});
  CHECK(error_of([&] { provider->destroy(server); }) == Naming{server.name, "labels"});
  provider->tidy();
  CHECK(bench.toy_machines() == Lines{server.name});
}

TEST_CASE("a plan that would touch a machine that stays is refused, with the resource and the cause") {
  const TofuBench bench;
  const auto first = open_provider(bench.toy_options("prod"))->create(toy_order(1));
  const auto second = open_provider(bench.toy_options("prod"))->create(toy_order(2));
  const auto applies = bench.applies();

  const auto reimaged = open_provider(bench.toy_options("prod", R"({"image": "new"})"));
  CHECK(failure_of([&] { reimaged->power_off(second); }) ==
        Naming{"refused", "replace", "terraform_data.machine[\"" + first.name + "\"]", "triggers_replace",
               "machine " + first.name});
  const auto moved = open_provider(bench.toy_options("prod", R"({"network": "new"})"));
  CHECK(failure_of([&] { moved->create(toy_order(3)); }) ==
        Naming{"refused", "replace", "terraform_data.network"});
  CHECK(bench.applies() == applies);
  CHECK(listed_by(*moved) == Lines{first.name, second.name});

  INFO("drained machines can go all the same, one by one");
  reimaged->destroy(second);
  CHECK(bench.toy_machines() == Lines{first.name});
  reimaged->tidy();
  CHECK(listed_by(*reimaged) == Lines{first.name});
  reimaged->destroy(first);
  reimaged->tidy();
  CHECK(bench.toy_machines() == Lines{});
  CHECK(bench.workspaces() == Lines{});
}

TEST_CASE("S8: a change that is forbidden while it is being planned is dropped, and the others go on") {
  const TofuBench bench;
  const auto provider = open_provider(bench.toy_options("prod"));
  const auto first = provider->create(toy_order(1));
  const auto plans = [&] {
    return std::ranges::count_if(bench.commands(), [](const auto& one) { return one.starts_with("plan"); });
  };
  const auto earlier_plans = plans();
  const Recheck locked_meanwhile = [&] {
    if (plans() > earlier_plans) throw Error("locked");
  };
  CHECK(together({[&] { provider->destroy(first, locked_meanwhile); },
                  [&] { provider->create(toy_order(2)); }}) == Lines{"Error: locked", no_failure});
  CHECK(bench.toy_machines() == Lines{toy_name(1), toy_name(2)});
}

TEST_CASE("S28: a run that has lost its lease overwrites nothing that another has recorded") {
  const TofuBench bench;
  const auto late = open_provider(bench.toy_options("prod"));
  const auto other = open_provider(bench.toy_options("prod"));
  const auto overtaken_by = [&](int ordinal, const providers::CreateRequest& theirs) {
    auto order = toy_order(ordinal);
    order.recheck = [&other, theirs] { other->create(theirs); };
    return failure_of([&] { late->create(order); });
  };
  CHECK(overtaken_by(1, toy_order(1, "db")) == no_failure);
  CHECK(overtaken_by(2, toy_order(3)) == Naming{"Unavailable", "record", "web", "another run"});
  CHECK(listed_by(*late) == Lines{toy_order(1, "db").identity.name, toy_name(1), toy_name(3)});
}

TEST_CASE("a machine that vanished drops out of the list, and no other call makes it again") {
  const TofuBench bench;
  auto options = bench.toy_options("prod");
  const auto provider = open_provider(options);
  const auto first = provider->create(toy_order(1));
  run_in_pool(bench, {"state", "rm", "-backup=backup", "terraform_data.machine[\"" + first.name + "\"]"});
  fs::remove(bench.toy_cloud() / first.name);

  options.recheck_after = 0s;
  const auto state = bench.all_state();
  CHECK(listed_by(*open_provider(options)) == Lines{});
  CHECK(bench.all_state() == state);

  provider->create(toy_order(2));
  CHECK(bench.toy_machines() == Lines{toy_name(2)});
  CHECK(listed_by(*provider) == Lines{toy_name(2)});
}

TEST_CASE("S25: a failed create spares the others in its apply, and can be tried again or tidied away") {
  const TofuBench bench;
  const auto provider = open_provider(bench.toy_options("prod"));
  const auto hook = bench.toy_cloud() / (toy_name(2) + ".hook");
  write_file(hook, "echo out of stock; exit 1");
  const auto failures =
      together({[&] { provider->create(toy_order(1)); }, [&] { provider->create(toy_order(2)); }});
  CHECK(failures[0] == no_failure);
  CHECK(failures[1] == Containing{"out of stock"});
  CHECK(listed_by(*provider) == Lines{toy_name(1)});

  CHECK(failure_of([&] { provider->create(toy_order(2)); }) == Containing{"out of stock"});
  fs::rename(hook, bench.toy_cloud() / (toy_order(1, "db").identity.name + ".hook"));
  provider->create(toy_order(2));
  CHECK(listed_by(*provider) == Lines{toy_name(1), toy_name(2)});

  CHECK(failure_of([&] { provider->create(toy_order(1, "db")); }) == Containing{"out of stock"});
  CHECK(bench.workspaces().size() == 3);
  open_provider(bench.toy_options("prod"))->tidy();
  CHECK(bench.workspaces().size() == 2);
}

TEST_CASE("S25: a stop interrupts tofu gently, and until it has ended another run waits and says why") {
  const TofuBench bench;
  std::stop_source stop;
  auto options = bench.toy_options("prod");
  options.stop = stop.get_token();
  const auto hook = bench.toy_cloud() / (toy_name(1) + ".hook");
  write_file(hook, "exec sleep 600");
  auto stopped =
      std::async(std::launch::async, failure_of, [&] { open_provider(options)->create(toy_order(1)); });
  CHECK(eventually([&] { return !bench.toy_machines().empty(); }));

  const auto next = open_provider(bench.toy_options("prod"));
  const auto waiting = failure_of([&] { next->create(toy_order(1)); });
  CHECK(waiting.starts_with("Unavailable: "));
  CHECK(waiting == Naming{"Unavailable", "tofu force-unlock"});
  CHECK(failure_of([&] { next->tidy(); }) == Naming{"Unavailable", "tofu force-unlock"});

  stop.request_stop();
  CHECK(stopped.get() == Naming{"stopping"});
  CHECK(bench.all_state() == Containing{"\"tainted\""});
  fs::remove(hook);
  next->create(toy_order(1));
  CHECK(listed_by(*next) == Lines{toy_name(1)});
}

TEST_CASE("S25: a tofu that outlives a killed repool saves its work, and the next run takes that machine") {
  const TofuBench bench;
  const auto hook = bench.toy_cloud() / (toy_name(1) + ".hook");
  write_file(hook, R"(while [ -e "$FILE.hook" ]; do sleep 0.1; done)");
  const auto killed = fork();
  REQUIRE(killed >= 0);
  if (killed == 0) {
    error_of([&] { open_provider(bench.toy_options("prod"))->create(toy_order(1)); });
    _exit(0);
  }
  CHECK(eventually([&] { return !bench.toy_machines().empty(); }));
  kill(killed, SIGKILL);
  waitpid(killed, nullptr, 0);

  auto again = toy_order(1);
  again.user_data = "another";
  const auto next = open_provider(bench.toy_options("prod"));
  const auto create = [&] { return failure_of([&] { next->create(again); }); };
  CHECK(create() == Naming{"Unavailable", "tofu force-unlock"});
  fs::remove(hook);
  CHECK(eventually([&] { return create() == no_failure; }));
  CHECK(read_file(bench.toy_cloud() / toy_name(1)) == toy_order(1).user_data);
}

TEST_CASE("a machine that was taken for gone, but is there after all, is not tidied away") {
  const TofuBench bench;
  auto options = bench.toy_options("prod");
  options.recheck_after = 0s;
  const auto provider = open_provider(options);
  provider->create(toy_order(1));
  const auto file = bench.states() / bench.workspaces().at(1) / "terraform.tfstate";
  const auto state = read_file(file);
  fs::remove(file);
  CHECK(listed_by(*provider) == Lines{});
  write_file(file, state);
  provider->tidy();
  CHECK(bench.toy_machines() == Lines{toy_name(1)});
  CHECK(listed_by(*provider) == Lines{toy_name(1)});
}

TEST_CASE("S25: state that the backend did not take is kept, and saved before the next change") {
  const TofuBench bench;
  bench.replace_next_apply(R"("$@" >/dev/null
mv "$BENCH/states/$TF_WORKSPACE/terraform.tfstate" errored.tfstate
echo 'Error: Failed to save state'; exit 1)");
  CHECK(error_of([&] { open_provider(bench.toy_options("prod"))->create(toy_order(1)); }) ==
        Containing{"Failed to save state"});
  REQUIRE(bench.toy_machines() == Lines{toy_name(1)});

  auto elsewhere = bench.toy_options("prod");
  const TempDir other_backend;
  elsewhere.provider.module.backend_config = R"({"workspace_dir": ")" + other_backend.path().string() + "\"}";
  const auto theirs = open_provider(elsewhere)->create(toy_order(2));
  open_provider(elsewhere)->destroy(theirs);

  open_provider(bench.toy_options("prod"))->tidy();
  CHECK(bench.toy_machines() == Lines{});
  CHECK(fs::is_empty(bench.cache() / "repool/tofu"));
}

TEST_CASE("S26: lost state fails the list, and never reads as no machines") {
  const TofuBench bench;
  const auto provider = open_provider(bench.toy_options("prod"));
  provider->create(toy_order(1));
  const auto workspaces = bench.workspaces();
  const Lines causes{"record", "missing"};
  for (std::size_t index = 0; index < causes.size(); ++index) {
    fs::rename(bench.states() / workspaces.at(index), bench.folder().path() / "aside");
    CHECK(error_of([&] { provider->list(); }) == Naming{workspaces.at(1), causes[index]});
    CHECK(error_of([&] { provider->tidy(); }) == Naming{workspaces.at(1), causes[index]});
    fs::rename(bench.folder().path() / "aside", bench.states() / workspaces.at(index));
  }
  CHECK(listed_by(*provider) == Lines{toy_name(1)});
}

TEST_CASE("a module that fails or breaks the contract is named, and leaves nothing") {
  const TofuBench bench;
  const auto nameless = open_provider(bench.toy_options("prod", R"({"address": "-oProxyCommand=x"})"));
  CHECK(error_of([&] { nameless->create(toy_order(1)); }) == Naming{toy_name(1), "`machines`", "`address`"});
  nameless->tidy();

  auto options = bench.toy_options("prod");
  const auto failure_with = [&](const std::vector<SourceFile>& files) {
    options.read_folder = [&](const std::string&) { return files; };
    return error_of([&] { open_provider(options)->create(toy_order(1)); });
  };
  CHECK(failure_with({{"main.tf", "resource \"terraform_data\" \"one\" {}"}}) ==
        Naming{toy_name(1), "for_each"});
  CHECK(failure_with({{"main.tf", "resource {"}}) == Containing{"main.tf"});
  CHECK(failure_with({{"main.tf", "\noutput \"machines\" { value = var.nothing }"}}) == Naming{"main.tf:2"});
  CHECK(failure_with({{"main.tf", "variable \"credentials\" { type = map(string) }"}}) ==
        Containing{"`ephemeral = true`"});
  CHECK(failure_with({{"README.md", ""}}) == Naming{".tf"});
  CHECK(failure_with({{"main.tf", "", "it is too large"}}) == Naming{"main.tf", "it is too large"});
  CHECK(failure_with({{"main.tf", ""}, {"../x", ""}}) == Naming{"../x", "outside"});
  open_provider(options)->tidy();
  CHECK(bench.toy_machines() == Lines{});
  CHECK(bench.workspaces() == Lines{});
}

}  // namespace
}  // namespace repool::test
