// One command's definition: its flags, each of which is also a REPOOL_* variable, its help, and the commands
// below it.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands/commands.hpp"
#include "cli/usage/usage.hpp"
#include "model/time.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): it is CLI11's.
class App;
class Option;
}  // namespace CLI

namespace repool::cli {

inline constexpr const char* plain_heading = "Flags";

class FlagSet {
 public:
  FlagSet(CLI::App& app, Command run);

  CLI::App& app() const { return app_; }
  // Null if it only holds other commands.
  Command run() const { return run_; }

  FlagSet& command(const std::string& name, Command run, const std::string& summary);
  void details(const std::string& paragraph) { details_ = paragraph; }
  // `line` is without the program's name.
  void example(const std::string& purpose, const std::string& line) { examples_.push_back({purpose, line}); }
  // It is left out of the help, the man page and completion.
  void hide() { hidden_ = true; }

  // `read` throws Error for a value that it does not take. A name without dashes is a positional argument.
  CLI::Option* add(const std::string& name, const std::string& kind, const std::string& help,
                   const std::function<void(const std::string&)>& read);
  // `choices` are written "a|b".
  CLI::Option* choice(const std::string& name, const std::string& choices, const std::string& help,
                      const std::function<void(const std::string&)>& read);
  CLI::Option* flag(const std::string& name, bool& value, const std::string& help);
  CLI::Option* duration(const std::string& name, Duration& value, const std::string& help);
  // These two leave the value unset unless it is given.
  CLI::Option* flag(const std::string& name, std::optional<bool>& value, const std::string& help);
  CLI::Option* duration(const std::string& name, std::optional<Duration>& value,
                        std::optional<Duration> usual, const std::string& help);
  // It may be repeated. Its variable has commas or line breaks between the values.
  CLI::Option* list(const std::string& name, const std::string& kind, std::vector<std::string>& values,
                    const std::string& help);
  // Any number of positional arguments.
  CLI::Option* arguments(const std::string& name, std::vector<std::string>& values, const std::string& help);
  template <typename Text>
  CLI::Option* text(const std::string& name, const std::string& kind, Text& value, const std::string& help) {
    return add(name, kind, help, [&value](const std::string& given) { value = given; });
  }

  // An empty variable counts as unset, unless its flag is passed to this.
  void read_even_if_empty(const CLI::Option* option) { strict_.push_back(option); }

  // For the flags that were not given. CLI11's own would let other commands' variables overwrite these flags.
  void read_variables() const;

  // The first flag under one of these headings of the help that the command line itself has. Else empty.
  std::string given_under(const std::vector<std::string>& headings) const;

  // After parsing: the last command that was named, which may be this one.
  const FlagSet& named() const;
  usage::Command describe() const;

 private:
  struct Entry {
    CLI::Option* option;
    std::function<void(const std::string&)> read;
  };

  CLI::App& app_;
  Command run_;
  std::string details_;
  std::vector<usage::Example> examples_;
  bool hidden_ = false;
  std::list<FlagSet> commands_;
  std::vector<Entry> entries_;
  std::vector<const CLI::Option*> strict_;
};

}  // namespace repool::cli
