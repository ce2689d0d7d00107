#include "hosts/ssh/script.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "embedded/host_scripts.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

// With each file that it sources in place of the first line that does.
std::string with_sources(const std::string& file, std::set<std::string>& included) {
  if (!included.insert(file).second) return "";
  const auto* found =
      std::ranges::find_if(embedded::host_scripts, [&](const auto& script) { return script.first == file; });
  if (found == std::end(embedded::host_scripts)) throw Error("there is no script " + file);
  constexpr std::string_view directive = "source ";
  std::istringstream lines{std::string(found->second)};
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    text += line.starts_with(directive) ? with_sources(line.substr(directive.size()), included) : line + '\n';
  }
  return text;
}

// What kubeadm puts around the cause: its etcd client's log, advice, and a stack of Go calls.
bool says_nothing(std::string_view line) {
  return line.empty() || line.starts_with(R"({"level")") || line.starts_with("To see the stack trace") ||
         line.starts_with("k8s.io/") || line.starts_with("github.com/") ||
         line.starts_with("[preflight] If you know what you are doing");
}

}  // namespace

std::string make_tool(const std::string& name) {
  std::set<std::string> included;
  return with_sources(name + ".sh", included);
}

Script make_script(const std::string& name, const StringMap& values) {
  std::string text = "{\n";
  for (const auto& [variable, value] : values) {
    if (value.find('\0') != std::string::npos)
      throw Error("cannot send " + variable + " to a host: it holds a NUL character");
    text += variable + '=' + shell_word(value) + '\n';
  }
  return {name, text + make_tool(name) + "} </dev/null\n"};
}

Script with_input(Script script, std::string_view input) {
  // bash reads no further than the line that it runs, and that line ends it.
  script.text = "script() " + script.text + "script \"$@\" 3<&0; exit\n";
  script.text += input;
  return script;
}

std::string telling_end(const std::string& output) {
  constexpr std::size_t most_lines = 5;
  constexpr std::size_t longest_line = 400;
  std::vector<std::string> lines;
  for (const auto& whole : split(log::redact(output), '\n')) {
    const auto line = trim(whole);
    if (says_nothing(line)) continue;
    // A chain of Go errors has the activity first and the cause last.
    const auto half = longest_line / 2;
    lines.push_back(line.size() <= longest_line ? printable(line)
                                                : printable(line.substr(0, half)) + " ... " +
                                                      printable(line.substr(line.size() - half)));
  }
  if (lines.size() > most_lines) lines.erase(lines.begin(), lines.end() - most_lines);
  return lines.empty() ? "it gave no reason" : join(lines, " | ");
}

}  // namespace repool::hosts
