// The `tofu` program, in a folder of its own that is tied to the policy's backend. For one thread at a time.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "providers/opentofu/opentofu.hpp"
#include "support/memory_file.hpp"
#include "support/process/process.hpp"
#include "support/work_folder.hpp"

namespace repool::opentofu {

struct Call {
  std::string activity;  // Follows "cannot " in an error.
  std::vector<std::string> arguments;
  std::string workspace = "default";
  std::string variables;             // A JSON object, if any are to be given.
  StringMap environment;             // On top of the usual.
  std::vector<std::string> secrets;  // To keep out of errors.
};

struct Ending {
  bool succeeded = false;
  std::string transcript;
};

class Tofu {
 public:
  // Initialises a root module of these files, or else of the module at `address`.
  Tofu(const Options& options, const std::vector<SourceFile>& files, const std::string& address = {});

  // For a command that changes nothing. Returns its stdout.
  std::string read(const Call& call);
  // For one that takes the state's lock. It is interrupted by a stop request, and then waited for; and should
  // repool be killed, it runs to its end and saves the state.
  Ending attempt(const Call& call);
  // The same, but it throws if the command fails.
  void run(const Call& call);

  std::set<std::string> workspaces();
  // Hands the backend a state that it did not take after an earlier apply, if there is one.
  void save_rescued_state(const std::string& workspace);

 private:
  Command command_for(const Call& call) const;
  std::filesystem::path rescued_state(const std::string& workspace) const;
  void rescue_state(const std::string& workspace);

  const Options& options_;
  WorkFolder folder_{"tofu"};
};

}  // namespace repool::opentofu
