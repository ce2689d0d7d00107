#include "kube/gates/answer_text.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::kube {
namespace {

constexpr std::string_view ellipsis = "...";
constexpr std::string_view decimal_digits = "0123456789";

// Secrets go first, since an escaped or halved one would no longer be recognised.
std::string fit_to_show(std::string_view text) { return printable(trim(log::redact(text))); }

bool is_inside_character(const std::string& text, std::size_t at) {
  return (static_cast<unsigned char>(text[at]) & 0xc0U) == 0x80;
}

std::string first_bytes(const std::string& text, std::size_t count) {
  while (count > 0 && is_inside_character(text, count)) --count;
  return text.substr(0, count);
}

std::size_t leading(std::string_view text, std::string_view letters) {
  return std::min(text.find_first_not_of(letters), text.size());
}

// The length of "BEFORE123AFTER" at the start of `text`, or 0.
std::size_t leading_figure(std::string_view text, std::string_view before, std::string_view after) {
  if (!text.starts_with(before)) return 0;
  const auto digits = leading(text.substr(before.size()), decimal_digits);
  if (digits == 0 || !text.substr(before.size() + digits).starts_with(after)) return 0;
  return before.size() + digits + after.size();
}

}  // namespace

std::string excerpt(std::string_view text, std::size_t longest) {
  auto shown = fit_to_show(text);
  if (shown.size() <= longest) return shown;
  return first_bytes(shown, longest - ellipsis.size()).append(ellipsis);
}

std::string answer_line(std::string_view text) {
  constexpr std::size_t longest = 200;
  constexpr std::size_t head = 60;
  auto shown = fit_to_show(text);
  if (shown.size() <= longest) return shown;
  auto tail = shown.size() - (longest - head - ellipsis.size());
  while (is_inside_character(shown, tail)) ++tail;
  return first_bytes(shown, head).append(ellipsis).append(shown, tail);
}

std::string without_passing_details(std::string_view error) {
  constexpr std::size_t id_length = 64;
  const auto redacted = log::redact(error);
  std::string steady;
  for (std::string_view rest = redacted; !rest.empty();) {
    if (const auto id = leading(rest, "0123456789abcdef"); id >= id_length) {
      steady += "ID";
      rest.remove_prefix(id);
    } else if (const auto port = leading_figure(rest, ":", "->")) {
      steady += "->";
      rest.remove_prefix(port);
    } else if (const auto timing = leading_figure(rest, " after ", " ms") +
                                   leading_figure(rest, " after ", " milliseconds")) {
      rest.remove_prefix(timing);
    } else {
      steady += rest.front();
      rest.remove_prefix(1);
    }
  }
  return steady;
}

}  // namespace repool::kube
