#include "providers/opentofu/diagnostics.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::opentofu {
namespace {

using Json = nlohmann::json;

constexpr std::size_t longest_cause = 1500;
constexpr std::size_t shortest_secret_piece = 16;

std::string text_at(const Json& event, const char* pointer) {
  const Json::json_pointer place(pointer);
  return event.contains(place) && event[place].is_string() ? event[place].get<std::string>() : "";
}

std::string errors_in(std::string_view transcript) {
  std::vector<std::string> errors;
  std::string plain;
  for (const auto& line : split(transcript, '\n')) {
    const auto event = Json::parse(line, nullptr, false);
    if (!event.is_object()) {
      plain += line + '\n';
    } else if (text_at(event, "/diagnostic/severity") == "error") {
      // The snippet is left out, since it shows values.
      std::vector<std::string> parts;
      const Json::json_pointer line_number("/diagnostic/range/start/line");
      if (event.contains(line_number))
        parts.push_back(text_at(event, "/diagnostic/range/filename") + ':' + event[line_number].dump());
      for (const auto* part : {"/diagnostic/address", "/diagnostic/summary", "/diagnostic/detail"}) {
        if (auto text = text_at(event, part); !text.empty()) parts.push_back(std::move(text));
      }
      errors.push_back(join(parts, ": "));
    }
  }
  if (!errors.empty()) return join(errors, "; ");
  const auto start = plain.find("Error: ");
  return start == std::string::npos ? plain : plain.substr(start + std::string_view("Error: ").size());
}

// A cloud may quote a secret cut short, wrapped or escaped, so its long words are looked for as well.
std::string without_secrets(std::string text, const std::vector<std::string>& secrets) {
  constexpr std::string_view mask = "[redacted]";
  constexpr auto letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  text = log::redact(text);
  for (auto at = text.find_first_of(letters); at != std::string::npos; at = text.find_first_of(letters, at)) {
    const auto word = text.substr(at, text.find_first_not_of(letters, at) - at);
    const bool secret =
        word.size() >= shortest_secret_piece &&
        std::ranges::any_of(secrets, [&](const auto& one) { return one.find(word) != std::string::npos; });
    if (secret) text.replace(at, word.size(), mask);
    at += secret ? mask.size() : word.size();
  }
  return text;
}

std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  text = join(split(text, ' '), " ");
  return printable(text.size() > longest_cause ? text.substr(0, longest_cause) + "..." : text);
}

// The value of a line such as "  Who:  root@runner".
std::string lock_fact(const std::string& errors, const std::string& name) {
  for (const auto& line : split(errors, '\n')) {
    if (trim(line).starts_with(name + ':')) return one_line(std::string(trim(line).substr(name.size() + 1)));
  }
  return "(unknown)";
}

bool may_pass(const std::string& errors) {
  const auto signs = split(
      "connection refused|connection reset|no such host|i/o timeout|timeout while waiting|deadline exceeded|"
      "StatusCode: 5|StatusCode: 429|RequestLimitExceeded|InsufficientInstanceCapacity|Saved plan is stale",
      '|');
  return std::ranges::any_of(signs, [&](const auto& sign) { return errors.find(sign) != std::string::npos; });
}

}  // namespace

void throw_failure(const std::string& activity, std::string_view transcript,
                   const std::vector<std::string>& secrets) {
  const auto errors = without_secrets(errors_in(transcript), secrets);
  if (errors.find("Lock Info:") != std::string::npos) {
    throw Unavailable(fmt::format(
        "cannot {}: its state is locked by {} since {}. repool waits for that tofu; if it no longer runs, "
        "release the lock with `tofu force-unlock {}` in that workspace",
        activity, lock_fact(errors, "Who"), lock_fact(errors, "Created"), lock_fact(errors, "ID")));
  }
  const auto cause = one_line(errors);
  if (cause.empty()) throw Unavailable(fmt::format("cannot {}: tofu ended without saying why", activity));
  const auto message = fmt::format("cannot {}: {}", activity, cause);
  if (may_pass(cause) || cause.find("acquiring the state lock") != std::string::npos)
    throw Unavailable(message);
  throw Error(message);
}

std::set<std::string> unfinished_in(std::string_view transcript) {
  std::map<std::string, int> steps_left;
  for (const auto& line : split(transcript, '\n')) {
    const auto event = Json::parse(line, nullptr, false);
    if (!event.is_object()) continue;
    const auto type = text_at(event, "/type");
    const auto action = text_at(event, "/change/action");
    if (type == "planned_change" && action != "import" && action != "move" && action != "noop")
      steps_left[text_at(event, "/change/resource/addr")] += action == "replace" ? 2 : 1;
    if (type == "apply_complete") --steps_left[text_at(event, "/hook/resource/addr")];
  }
  std::set<std::string> addresses;
  for (const auto& [address, left] : steps_left) {
    if (left > 0) addresses.insert(address);
  }
  return addresses;
}

}  // namespace repool::opentofu
