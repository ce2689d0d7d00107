#include "git/error_text.hpp"

#include "apply/ports/status_store.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::git {

std::string one_line(std::string_view text) {
  constexpr std::size_t longest = 1000;
  std::vector<std::string> lines;
  for (const auto& line : split(log::redact(text), '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  const auto whole = join(lines, " / ");
  return printable(whole.size() > longest ? "..." + whole.substr(whole.size() - longest) : whole);
}

void with_activity(const std::string& activity, const std::function<void()>& action) {
  const auto message = [&](const std::exception& cause) {
    return printable(log::redact("cannot " + activity + ": " + cause.what()));
  };
  try {
    action();
  } catch (const apply::LeaseLost&) {
    throw;
  } catch (const Unavailable& cause) {
    throw Unavailable(message(cause));
  } catch (const std::runtime_error& cause) {
    throw Error(message(cause));
  }
}

}  // namespace repool::git
