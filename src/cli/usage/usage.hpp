// What the command line takes, as plain values. The help, the man page and completion are made from these.
#pragma once

#include <string>
#include <vector>

namespace repool::usage {

struct Flag {
  std::string name;        // "--output"
  std::string short_name;  // "-o", or empty.
  std::string kind;        // Of its value: "FILE", or choices as in "text|json". Empty if it takes none.
  std::string help;
  std::string heading;
};

struct Argument {
  std::string name;
  std::string kind;  // As a flag's.
  std::string help;
  bool required = false;
  bool repeats = false;
};

struct Example {
  std::string purpose;
  std::string line;  // For a shell, without the program's name.
};

struct Command {
  std::vector<std::string> path;  // {"sandbox", "up"}; empty for the program itself.
  std::string summary;
  std::string details;  // One paragraph, or empty.
  std::vector<Argument> arguments;
  std::vector<Flag> flags;  // Those of one heading are together.
  std::vector<Example> examples;
  std::vector<Command> commands;
};

// Null if there is none of that name.
const Command* find_command(const Command& parent, const std::string& name);
// All below `parent`, each before its own.
std::vector<const Command*> all_commands(const Command& parent);

// "repool sandbox up"
std::string full_name(const Command& command, const std::string& program);
// "DIR [FLAG...]"
std::string operands(const Command& command);

}  // namespace repool::usage
