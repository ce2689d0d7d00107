#include <fmt/format.h>

#include <optional>

#include "cli/init/starter.hpp"
#include "model/text.hpp"

namespace repool::starter {
namespace {

struct Checkout {
  std::filesystem::path root = ".";    // From the starter's folder,
  std::filesystem::path folder = ".";  // and the way back.
};

std::optional<Checkout> checkout_around(const std::filesystem::path& folder) {
  std::error_code unknown;
  const auto start = std::filesystem::canonical(folder, unknown);
  for (auto root = start;; root = root.parent_path()) {
    if (std::filesystem::exists(root / ".git", unknown))
      return Checkout{root.lexically_relative(start), start.lexically_relative(root)};
    if (root == root.parent_path()) return std::nullopt;
  }
}

std::string word_for(const std::filesystem::path& path) { return printable(shell_word(path.string())); }

std::string source_flags(const Checkout& checkout) {
  return "--repo " + word_for(checkout.root) +
         (checkout.folder == "." ? "" : " --path=" + word_for(checkout.folder));
}

std::string commit_steps(const std::filesystem::path& folder, const std::vector<SourceFile>& files,
                         bool is_in_git) {
  std::string steps;
  // With ./ before it, cd takes the name for no flag, and does not look along CDPATH.
  if (folder != ".") steps += fmt::format("  cd {}\n", word_for("." / folder));
  if (!is_in_git) steps += "  git init --initial-branch=main\n";
  steps += "  git add";
  for (const auto& file : files) steps += ' ' + file.path;
  return steps + "\n  git commit -m 'Describe the cluster'\n";
}

std::string real_steps(const Choice& choice, const Checkout& checkout) {
  const bool own_hosts = choice.machines == "static";
  std::string steps =
      own_hosts ? "For real machines, put their addresses in cluster.yaml (docs/tutorials/first-cluster.md)."
                : "For real machines, which Hetzner charges for, follow docs/how-to/use-hetzner.md.";
  if (choice.ci != "none") {
    steps +=
        "\nCI then plans each pull request and applies main, once it has the variables and\n"
        "secrets that the first lines of each job list (docs/how-to/run-in-ci.md).";
    if (checkout.folder != ".") {
      steps += fmt::format(
          "\nCI services look for jobs only in the repository's root: move them there, and give their\n"
          "repool commands --path={}.",
          word_for(checkout.folder));
    }
  }
  return steps + "\n`man repool` says where the manual is.\n";
}

}  // namespace

std::string next_steps(const Choice& choice, const std::filesystem::path& folder,
                       const std::vector<SourceFile>& files, const std::string& program) {
  const auto found = checkout_around(folder);
  const auto checkout = found.value_or(Checkout{});
  std::string text;
  for (const auto& file : files)
    text += fmt::format("Wrote {}\n", printable((folder / file.path).lexically_normal().string()));
  text +=
      "\nCommit them, since repool reads only commits:\n\n" + commit_steps(folder, files, found.has_value());
  text += fmt::format(
      "\nTry the cluster on this host, with simulated machines and no secret:\n\n"
      "  {0} sandbox setup\n"
      "  sandbox=$(mktemp -d)\n"
      "  {0} sandbox up \"$sandbox\"\n"
      "  {0} plan {1} --sandbox \"$sandbox\"\n"
      "  {0} reconcile {1} --sandbox \"$sandbox\"\n"
      "  {0} sandbox down \"$sandbox\"\n\n",
      program, source_flags(checkout));
  return text + real_steps(choice, checkout);
}

}  // namespace repool::starter
