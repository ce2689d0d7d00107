#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/terminal.hpp"
#include "manifest/load.hpp"
#include "model/text.hpp"

namespace repool::cli {
namespace {

struct Input {
  std::string name;
  std::vector<SourceFile> files;
  manifest::Loaded loaded;
};

Input joined(Input input, const std::vector<Input>& others) {
  for (const auto& other : others) {
    input.name += ", " + other.name;
    input.files.insert(input.files.end(), other.files.begin(), other.files.end());
  }
  input.loaded = manifest::load(input.files, input.name);
  return input;
}

// Each path stands alone, since several may be versions of one manifest. One that holds only a policy or
// template references cannot, and is read with the others.
std::vector<Input> read_inputs(const std::vector<std::string>& paths) {
  std::vector<Input> inputs;
  std::vector<Input> companions;
  for (const auto& path : paths) {
    auto input = joined({path, manifest::read_path(path)}, {});
    (input.loaded.only_companions ? companions : inputs).push_back(std::move(input));
  }
  if (inputs.empty()) return companions;
  if (companions.empty()) return inputs;
  auto all = joined(joined(inputs.front(), {inputs.begin() + 1, inputs.end()}), companions);
  if (all.loaded.desired) return {std::move(all)};
  for (auto& input : inputs) input = joined(input, companions);
  return inputs;
}

}  // namespace

Exit validate_command(const Options& options) {
  std::vector<manifest::Diagnostic> diagnostics;
  bool valid = true;
  for (const auto& [name, files, loaded] : read_inputs(options.paths)) {
    print_diagnostics(loaded.diagnostics);
    diagnostics.insert(diagnostics.end(), loaded.diagnostics.begin(), loaded.diagnostics.end());
    valid = valid && loaded.desired;
    if (!loaded.desired || options.format != Format::Text) continue;
    print_result(
        fmt::format("{}: valid, {}\n", printable(name), counted(loaded.desired->clusters.size(), "cluster")));
  }
  print_verdict(options, diagnostics);
  return valid ? Exit::Fine : Exit::Refused;
}

}  // namespace repool::cli
