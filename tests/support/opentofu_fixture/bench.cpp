#include "tests/support/opentofu_fixture/bench.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::test {
namespace {

namespace fs = std::filesystem;

std::string content_if_any(const fs::path& file) { return fs::exists(file) ? read_file(file) : ""; }

Lines names_in(const fs::path& folder) {
  Lines names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

}  // namespace

TofuBench::TofuBench() {
  const auto tofu = find_program("tofu");
  const auto mirror = environment("REPOOL_TOFU_MIRROR");
  if (!tofu || !mirror) throw Error("these tests need OpenTofu: run them through scripts/setup-opentofu");
  fs::create_symlink(fs::absolute(*tofu), folder_.path() / "real-tofu");
  fs::create_symlink(REPOOL_SOURCE_DIR "/tests/support/opentofu_fixture/tofu", folder_.path() / "tofu");
  for (const auto& made : {states(), toy_cloud()}) fs::create_directory(made);
  const auto settings =
      folder_.write("tofurc", "provider_installation {\n  filesystem_mirror {\n    path = " +
                                  nlohmann::json(*mirror).dump() + "\n  }\n}\n");
  variables_.emplace_back("TF_CLI_CONFIG_FILE", settings.string());
  variables_.emplace_back("XDG_CACHE_HOME", cache().string());
  variables_.emplace_back("PATH", folder_.path().string() + ':' + environment("PATH").value_or(""));
}

std::string TofuBench::backend_config() const {
  return nlohmann::json{{"workspace_dir", states().string()}}.dump();
}

std::vector<SourceFile> TofuBench::toy_module() {
  return {{"main.tf", read_file(REPOOL_SOURCE_DIR "/tests/support/opentofu_fixture/toy/main.tf")}};
}

Lines TofuBench::toy_machines() const {
  auto names = names_in(toy_cloud());
  std::erase_if(names, [](const auto& name) { return name.find('.') != std::string::npos; });
  return names;
}

opentofu::Options TofuBench::toy_options(const std::string& cluster, const std::string& settings) const {
  auto all_settings = nlohmann::json::parse(settings);
  all_settings["cloud"] = toy_cloud().string();
  return {.cluster = cluster,
          .provider = {"toy", "exoscale", {}, {"./toy", "local", backend_config(), all_settings.dump()}},
          .read_folder = [](const std::string&) { return toy_module(); }};
}

Lines TofuBench::commands() const { return split(content_if_any(folder_.path() / "commands"), '\n'); }

std::size_t TofuBench::applies() const {
  return static_cast<std::size_t>(std::ranges::count_if(commands(), [](const std::string& command) {
    return command.starts_with("apply") && command.find("-refresh-only") == std::string::npos;
  }));
}

std::string TofuBench::environments() const { return content_if_any(folder_.path() / "environments"); }

Lines TofuBench::workspaces() const { return names_in(states()); }

std::string TofuBench::all_state() const {
  std::string text;
  for (const auto& entry : fs::recursive_directory_iterator(states())) {
    if (entry.is_regular_file()) text += read_file(entry);
  }
  return text;
}

void TofuBench::replace_next_apply(const std::string& script) const { folder_.write("next-apply", script); }

void TofuBench::lose_next_apply() const {
  replace_next_apply(R"(cp -a "$BENCH/states" "$BENCH/earlier"
"$@" >/dev/null
rm -r "$BENCH/states" && mv "$BENCH/earlier" "$BENCH/states"
kill -KILL $$
)");
}

}  // namespace repool::test
