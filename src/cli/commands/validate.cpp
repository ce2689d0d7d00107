#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/common/diagnostics.hpp"
#include "cli/common/terminal.hpp"
#include "manifest/load.hpp"
#include "model/text.hpp"

namespace repool::cli {
namespace {

struct Input {
  std::string name;
  std::vector<SourceFile> files;
  std::vector<std::filesystem::path> paths;
  manifest::Loaded loaded;
};

Input joined(Input input, const std::vector<Input>& others) {
  for (const auto& other : others) {
    input.name += ", " + other.name;
    input.files.insert(input.files.end(), other.files.begin(), other.files.end());
    input.paths.insert(input.paths.end(), other.paths.begin(), other.paths.end());
  }
  input.loaded = manifest::load(input.files, input.name, manifest::named_files_on_disk(input.paths));
  return input;
}

// Each path stands alone, since several may be versions of one manifest. One that holds only a policy or
// template references cannot, and is read with the others.
std::vector<Input> with_companions(std::vector<Input> inputs, const std::vector<Input>& companions) {
  if (inputs.empty()) return companions;
  if (companions.empty()) return inputs;
  auto all = joined(joined(inputs.front(), {inputs.begin() + 1, inputs.end()}), companions);
  if (all.loaded.desired) return {std::move(all)};
  for (auto& input : inputs) input = joined(input, companions);
  return inputs;
}

std::vector<Input> read_inputs(const std::vector<std::string>& paths) {
  std::vector<Input> inputs;
  std::vector<Input> companions;
  std::vector<Input> risk_files;
  for (const auto& path : paths) {
    auto input = joined({path, manifest::read_path(path), {path}}, {});
    const auto& loaded = input.loaded;
    (loaded.only_known_risks  ? risk_files
     : loaded.only_companions ? companions
                              : inputs)
        .push_back(std::move(input));
  }
  inputs = with_companions(std::move(inputs), companions);
  inputs.insert(inputs.end(), risk_files.begin(), risk_files.end());
  return inputs;
}

struct Validation {
  std::vector<manifest::Diagnostic> diagnostics;
  std::string content;  // Such as "2 clusters". Empty if it is not valid.
};

Validation validation_of(const Input& input) {
  const auto& loaded = input.loaded;
  if (!loaded.only_known_risks)
    return {loaded.diagnostics, loaded.desired ? counted(loaded.desired->clusters.size(), "cluster") : ""};
  const auto risks = manifest::check_known_risks(input.files);
  return {risks.diagnostics, risks.count ? counted(*risks.count, "known risk") + " and no manifest" : ""};
}

}  // namespace

Exit validate_command(const Options& options) {
  std::vector<manifest::Diagnostic> diagnostics;
  bool valid = true;
  for (const auto& input : read_inputs(options.validate.paths)) {
    const auto [found, content] = validation_of(input);
    print_diagnostics(found);
    diagnostics.insert(diagnostics.end(), found.begin(), found.end());
    valid = valid && !content.empty();
    if (content.empty() || options.format != Format::Text) continue;
    print_result(fmt::format("{}: valid, {}\n", printable(input.name), content));
  }
  print_verdict(options, diagnostics);
  return valid ? Exit::Fine : Exit::Refused;
}

}  // namespace repool::cli
