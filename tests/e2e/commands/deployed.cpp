#include "tests/e2e/commands/deployed.hpp"

#include <algorithm>
#include <cctype>

namespace repool::test {

Command deployed_command(const Project& project, const Lines& arguments, const StringMap& settings) {
  auto command = project.command(arguments);
  REQUIRE(settings.contains("REPOOL_REPO"));
  for (const auto& [name, value] : settings) {
    if (name == "REPOOL_REPO" || !name.starts_with("REPOOL_")) continue;
    auto flag = "-" + name.substr(name.find('_')) + "=";
    for (auto& letter : flag) letter = letter == '_' ? '-' : static_cast<char>(std::tolower(letter));
    command.arguments.push_back(flag + value);
  }
  return command;
}

Command container_command(Project& project, const nlohmann::json& pod) {
  const auto& container = pod.at("spec").at("containers").at(0);
  const std::string name = container.at("envFrom").at(0).at("configMapRef").at("name");
  const StringMap settings = project.api().get("/api/v1/namespaces/repool/configmaps/" + name).at("data");
  const Lines arguments = container.at("args");
  if (!container.contains("command")) return deployed_command(project, arguments, settings);

  // A script starts the program, so that gets its source from the environment.
  Lines words = container.at("command");
  REQUIRE(Lines(words.begin(), words.begin() + 2) == Lines{"tini", "--"});
  words.erase(words.begin(), words.begin() + 2);
  words.insert(words.end(), arguments.begin(), arguments.end());
  auto command = project.command({});
  command.arguments = words;
  for (const auto& [variable, value] : settings) command.environment[variable] = value;
  command.environment["REPOOL_REPO"] = project.remote();
  command.environment["REPOOL_SANDBOX"] = shared_sandbox().dir();
  command.environment["PATH"] =
      std::filesystem::path(REPOOL_PROGRAM).parent_path().string() + ":" + environment("PATH").value_or("");
  return command;
}

}  // namespace repool::test
