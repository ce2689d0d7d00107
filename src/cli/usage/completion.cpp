#include "cli/usage/completion.hpp"

#include <fmt/format.h>

#include <span>

#include "embedded/completion_bash.hpp"
#include "embedded/completion_fish.hpp"
#include "embedded/completion_zsh.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::usage {
namespace {

constexpr const char* and_files = ":0\n";
constexpr const char* and_nothing = ":4\n";
constexpr const char* and_folders = ":16\n";

// Where the finished words have led.
struct Place {
  const Command* command;
  const Flag* open_flag = nullptr;  // Its value comes next.
  std::size_t arguments = 0;
  bool after_dashes = false;
};

const Flag* find_flag(const Command& command, const std::string& name) {
  for (const auto& flag : command.flags) {
    if (flag.name == name || flag.short_name == name) return &flag;
  }
  return nullptr;
}

Place follow_words(const Command& program, std::span<const std::string> words) {
  Place place{&program};
  for (const auto& word : words) {
    if (place.open_flag != nullptr) {
      place.open_flag = nullptr;
    } else if (word.starts_with('-') && !place.after_dashes) {
      place.after_dashes = word == "--";
      const auto* flag = find_flag(*place.command, word);
      if (flag != nullptr && !flag->kind.empty()) place.open_flag = flag;
    } else if (const auto* below = find_command(*place.command, word)) {
      place.command = below;
    } else {
      ++place.arguments;
    }
  }
  return place;
}

std::string offer(const std::string& word, const std::string& help, const std::string& begun) {
  if (!word.starts_with(begun)) return "";
  return help.empty() ? word + '\n' : fmt::format("{}\t{}\n", word, help);
}

std::string offer_values(const std::string& kind, const std::string& begun) {
  if (kind == "FILE" || kind == "PATH") return and_files;
  if (kind == "DIR" || kind == "URL") return and_folders;  // A repository may be a folder.
  std::string lines;
  if (kind.find('|') != std::string::npos) {
    for (const auto& choice : split(kind, '|')) lines += offer(choice, "", begun);
  }
  return lines + and_nothing;
}

std::string offer_flags(const Command& command, const std::string& begun) {
  if (const auto equals = begun.find('='); equals != std::string::npos) {
    const auto* flag = find_flag(command, begun.substr(0, equals));
    return offer_values(flag == nullptr ? "" : flag->kind, begun.substr(equals + 1));
  }
  std::string lines;
  for (const auto& flag : command.flags) lines += offer(flag.name, flag.help, begun);
  return lines + and_nothing;
}

std::string offer_commands(const Place& place, const std::string& begun) {
  std::string lines;
  if (place.arguments == 0) {
    for (const auto& below : place.command->commands) lines += offer(below.path.back(), below.summary, begun);
  }
  return lines + and_nothing;
}

}  // namespace

std::string_view completion_script(const std::string& shell) {
  if (shell == "bash") return embedded::completion_bash;
  if (shell == "fish") return embedded::completion_fish;
  if (shell == "zsh") return embedded::completion_zsh;
  throw Error(fmt::format("there is no completion for '{}', only for {}", shell, shells));
}

std::string complete(const Command& program, const std::vector<std::string>& words) {
  const auto begun = words.empty() ? "" : words.back();
  const auto finished = std::span(words).first(words.empty() ? 0 : words.size() - 1);
  if (!finished.empty() && finished.front() == "help")
    return offer_commands(follow_words(program, finished.subspan(1)), begun);

  const auto place = follow_words(program, finished);
  const auto& command = *place.command;
  if (place.open_flag != nullptr) return offer_values(place.open_flag->kind, begun);
  if (begun.starts_with('-') && !place.after_dashes) return offer_flags(command, begun);
  if (!command.commands.empty()) return offer_commands(place, begun);
  const auto& arguments = command.arguments;
  if (place.arguments < arguments.size()) return offer_values(arguments[place.arguments].kind, begun);
  if (!arguments.empty() && arguments.back().repeats) return offer_values(arguments.back().kind, begun);
  return place.after_dashes ? and_nothing : offer_flags(command, begun);
}

}  // namespace repool::usage
