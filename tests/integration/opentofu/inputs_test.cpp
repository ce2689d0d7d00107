// What tofu is given, and what it is not.
#include <nlohmann/json.hpp>

#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"
#include "tests/integration/opentofu/helpers.hpp"

namespace repool::test {
namespace {

namespace fs = std::filesystem;
using opentofu::open_provider;

TEST_CASE("settings, credentials and the backend's config stay data, whatever they hold") {
  const TofuBench bench;
  const std::string text = "${file(\"x\")} %{if} $${ %%{ \\ \b\n é";
  const auto states = bench.folder().path() / "${1}$${2}%{3}";
  auto options = bench.toy_options("prod", nlohmann::json{{"note", text}, {"sum", sha256(text)}}.dump());
  options.provider.module.backend_config = nlohmann::json{{"workspace_dir", states.string()}}.dump();
  options.credentials = {{"apikey", text}};
  options.read_folder = [](const std::string&) {
    auto files = TofuBench::toy_module();
    files.push_back({"more.tf", R"(
terraform {
  backend "local" {}
}
resource "terraform_data" "same" {
  lifecycle {
    precondition {
      condition     = sha256(var.credentials.apikey) == var.settings.sum && sha256(var.settings.note) == var.settings.sum
      error_message = "The text has changed."
    }
  }
})"});
    return files;
  };
  CHECK(failure_of([&] { open_provider(options)->create(toy_order(1)); }) == no_failure);
  CHECK(std::distance(fs::directory_iterator(states), {}) == 2);
}

TEST_CASE("a module is fetched from its address") {
  const TofuBench bench;
  const TempDir repository;
  repository.write("pool/main.tf", TofuBench::toy_module().front().content);
  for (const auto* words :
       {"git init -q -b main", "git add .", "git -c user.name=t -c user.email=t@example.com commit -qm t"})
    REQUIRE(run_process({.arguments = split(words, ' '), .directory = repository.path()}, 1min).exit_code ==
            0);
  auto options = bench.toy_options("prod");
  options.read_folder = nullptr;
  options.provider.module.source = "git::file://" + repository.path().string() + "//pool?ref=main";
  open_provider(options)->create(toy_order(1));
  CHECK(bench.toy_machines() == Lines{toy_name(1)});
}

TEST_CASE("S30: tofu sees no other secret, and its own reach no error, argument list or file") {
  const TofuBench bench;
  std::list<ScopedVariable> variables;
  for (const auto* name :
       {"REPOOL_GIT_TOKEN", "GITHUB_TOKEN", "HCLOUD_TOKEN", "ANY_NAME", "AWS_SECRET_ACCESS_KEY", "TF_LOG",
        "TF_CLI_ARGS", "TF_CLI_ARGS_apply", "TF_VAR_settings"})
    variables.emplace_back(name, "not-for-tofu");
  auto options = bench.toy_options("prod");
  options.credentials = {{"apisecret", "MARKER-credential\n"}};
  auto order = toy_order(1);
  order.user_data = "#cloud-config\n{\"key\": \"BEGIN\\nMARKERuserdata0123456789abcdef\\nEND\"}\n";
  write_file(bench.toy_cloud() / (toy_name(1) + ".hook"),
             R"(echo "said $TF_VAR_credentials"; echo "$DATA" | cut -c -45; exit 1)");

  const auto provider = open_provider(options);
  const auto error = error_of([&] { provider->create(order); });
  CHECK(error == Containing{"said {\"apisecret\"=\"[redacted]"});
  CHECK(error.find("MARKER") == std::string::npos);
  CHECK(join(bench.commands(), "\n").find("MARKER") == std::string::npos);
  CHECK(bench.all_state().find("MARKER-credential") == std::string::npos);
  CHECK(bench.environments().find("not-for-tofu") == std::string::npos);
  for (const auto& folder : fs::directory_iterator(bench.cache() / "repool/tofu")) {
    CHECK(folder.status().permissions() == fs::perms::owner_all);
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (!entry.is_symlink() && entry.is_regular_file())
        CHECK(read_file(entry).find("MARKER") == std::string::npos);
    }
  }
}

TEST_CASE("a backend that would lose the state is refused before tofu runs") {
  const TofuBench bench;
  const auto failure_with = [&](const std::string& type, const nlohmann::json& config) {
    auto options = bench.toy_options("prod");
    options.provider.module.backend_type = type;
    options.provider.module.backend_config = config.dump();
    return error_of([&] { open_provider(options)->list(); });
  };
  CHECK(failure_with("local", {{"path", "/srv/state"}}) ==
        Naming{"config.workspace_dir", "config.path", "absolute"});
  CHECK(failure_with("local", {{"workspace_dir", "state"}}) ==
        Naming{"config.workspace_dir", "config.path", "absolute"});
  CHECK(failure_with("local", {{"workspace_dir", "/srv/state"}, {"path", "x"}}) ==
        Naming{"config.workspace_dir", "config.path", "absolute"});
  CHECK(failure_with("local", {{"workspace_dir", (bench.cache() / "repool/state").string()}}) ==
        Naming{"config.workspace_dir", "cache"});
  CHECK(failure_with("inmem", nlohmann::json::object()) == Naming{"inmem", "azurerm"});
  CHECK(bench.commands() == Lines{});
}

TEST_CASE("without tofu, the error says how to get it") {
  const TofuBench bench;
  const ScopedVariable path("PATH", bench.toy_cloud().string());
  CHECK(error_of([&] { open_provider(bench.toy_options("prod"))->list(); }) ==
        Naming{"tofu", "PATH", "OpenTofu 1.11"});
}

TEST_CASE("a work folder that a killed run left long ago is removed, and one in use is not") {
  const TofuBench bench;
  const auto running = open_provider(bench.toy_options("prod"));
  running->list();
  const auto area = bench.cache() / "repool/tofu";
  fs::create_directory(area / "run-abandoned");
  for (const auto& folder : fs::directory_iterator(area))
    fs::last_write_time(folder, fs::file_time_type::clock::now() - 48h);
  fs::create_directory(area / "run-recent");
  open_provider(bench.toy_options("prod"))->list();
  CHECK_FALSE(fs::exists(area / "run-abandoned"));
  CHECK(fs::exists(area / "run-recent"));
  CHECK(listed_by(*running) == Lines{});
}

TEST_CASE("the modules are formatted") {
  const TofuBench bench;
  for (const auto* folder :
       {REPOOL_SOURCE_DIR "/modules", REPOOL_SOURCE_DIR "/tests/support/opentofu_fixture"}) {
    const auto result = run_process({{"tofu", "fmt", "-check", "-recursive", folder}}, 1min);
    CHECK(result.output + result.errors == "");
  }
}

}  // namespace
}  // namespace repool::test
