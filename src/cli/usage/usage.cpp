#include "cli/usage/usage.hpp"

#include "model/text.hpp"

namespace repool::usage {

const Command* find_command(const Command& parent, const std::string& name) {
  for (const auto& command : parent.commands) {
    if (command.path.back() == name) return &command;
  }
  return nullptr;
}

std::vector<const Command*> all_commands(const Command& parent) {
  std::vector<const Command*> found;
  for (const auto& command : parent.commands) {
    found.push_back(&command);
    for (const auto* below : all_commands(command)) found.push_back(below);
  }
  return found;
}

std::string full_name(const Command& command, const std::string& program) {
  return command.path.empty() ? program : program + ' ' + join(command.path, " ");
}

std::string operands(const Command& command) {
  std::vector<std::string> words;
  if (!command.commands.empty()) words.emplace_back("COMMAND");
  for (const auto& argument : command.arguments) {
    const auto word = argument.name + (argument.repeats ? "..." : "");
    words.push_back(argument.required ? word : '[' + word + ']');
  }
  words.emplace_back("[FLAG...]");
  return join(words, " ");
}

}  // namespace repool::usage
