#include "kube/objects/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>

namespace repool::kube {
namespace {

struct Suffix {
  std::int64_t powers_of_ten = 0;
  std::size_t powers_of_1024 = 0;
};

// Whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool minus = text.starts_with('-');
  if (minus || text.starts_with('+')) text.remove_prefix(1);
  return minus;
}

std::string_view take_digits(std::string_view& text) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Suffix> parse_suffix(std::string_view text) {
  constexpr std::array<std::string_view, 10> decimal{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  constexpr std::array<std::string_view, 6> binary{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  if (const auto* found = std::ranges::find(decimal, text); found != decimal.end())
    return Suffix{.powers_of_ten = 3 * (found - decimal.begin()) - 9};
  if (const auto* found = std::ranges::find(binary, text); found != binary.end())
    return Suffix{.powers_of_1024 = static_cast<std::size_t>(found - binary.begin()) + 1};

  if (!text.starts_with('e') && !text.starts_with('E')) return std::nullopt;
  text.remove_prefix(1);
  const bool minus = take_sign(text);
  const auto digits = take_digits(text);
  if (digits.empty() || !text.empty()) return std::nullopt;
  int exponent = std::numeric_limits<int>::max();  // It stays so if the digits are too many.
  std::from_chars(digits.data(), digits.data() + digits.size(), exponent);
  return Suffix{.powers_of_ten = minus ? -exponent : exponent};
}

// On the digits themselves, since a quantity may have more of them than any number type holds.
void multiply_by_1024(std::string& digits) {
  int carry = 0;
  for (auto index = digits.size(); index-- > 0;) {
    carry += (digits[index] - '0') * 1024;
    digits[index] = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  if (carry > 0) digits.insert(0, std::to_string(carry));
}

// The first digit is not 0.
std::int64_t rounded_up(std::string digits, std::int64_t powers_of_ten) {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  const auto whole_digits = std::ssize(digits) + powers_of_ten;
  if (whole_digits <= 0) return 1;
  if (whole_digits > std::numeric_limits<std::int64_t>::digits10 + 1) return most;
  const auto point = static_cast<std::size_t>(whole_digits);
  const bool has_fraction = digits.find_first_not_of('0', point) != std::string::npos;
  digits.resize(point, '0');
  auto whole = most;
  std::from_chars(digits.data(), digits.data() + digits.size(), whole);
  return has_fraction && whole < most ? whole + 1 : whole;
}

}  // namespace

std::optional<std::int64_t> parse_quantity(std::string_view text, int scale) {
  const bool minus = take_sign(text);
  std::string digits(take_digits(text));
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  digits += fraction;
  const auto suffix = parse_suffix(text);
  if (digits.empty() || !suffix) return std::nullopt;

  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty() || minus) return 0;
  for (std::size_t done = 0; done < suffix->powers_of_1024; ++done) multiply_by_1024(digits);
  return rounded_up(std::move(digits), suffix->powers_of_ten + scale - std::ssize(fraction));
}

}  // namespace repool::kube
