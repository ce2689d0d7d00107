#include "report/cost.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "model/text.hpp"

namespace repool::report {
namespace {

constexpr Money money_unit = 1'000'000;
constexpr Money hundredth = money_unit / 100;
constexpr Money ten_thousandth = hundredth / 100;

// Rounded to a multiple of `step`. It has two decimals, and more where they are not 0.
std::string decimal_amount(Money amount, Money step = 1) {
  const Money rounded = (std::abs(amount) + step / 2) / step * step;
  auto text = fmt::format("{}{}.{:06}", amount < 0 ? "-" : "", rounded / money_unit, rounded % money_unit);
  text.resize(std::max(text.find('.') + 2, text.find_last_not_of('0')) + 1);
  return text;
}

bool is_currency_code(std::string_view text) {
  return text.size() == 3 &&
         std::ranges::all_of(text, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
}

struct CurrencyTotal {
  Cost cost;
  std::vector<std::string> clusters;
};

}  // namespace

std::vector<std::string> cost_lines(const Plan& plan,
                                    const std::function<std::string(std::string_view)>& quote) {
  std::map<std::string, CurrencyTotal> totals;
  for (const auto& cluster : plan.clusters) {
    if (!cluster.cost) continue;
    auto& total = totals[cluster.cost->currency];
    total.clusters.push_back(quote(cluster.name));
    total.cost.monthly_before += cluster.cost->monthly_before;
    total.cost.monthly_after += cluster.cost->monthly_after;
    // Clusters are changed side by side, so their peaks add up.
    total.cost.hourly_at_peak += cluster.cost->hourly_at_peak;
    for (const auto& pool : cluster.cost->unpriced_pools)
      total.cost.unpriced_pools.push_back(quote(plan.clusters.size() > 1 ? cluster.name + "/" + pool : pool));
  }
  std::vector<std::string> lines;
  for (const auto& [currency, total] : totals) {
    const auto& cost = total.cost;
    const bool of_all = total.clusters.size() == plan.clusters.size();
    auto line = fmt::format(
        "Cost{0}: {2} {1} a month now, {3} {1} after, {4} {1} an hour at the peak (before tax and traffic).",
        of_all ? "" : " of " + list_some(total.clusters),
        is_currency_code(currency) ? currency : quote(currency),
        decimal_amount(cost.monthly_before, hundredth), decimal_amount(cost.monthly_after, hundredth),
        decimal_amount(cost.hourly_at_peak, ten_thousandth));
    if (!cost.unpriced_pools.empty())
      line += fmt::format(" Left out, as no price is known: {}.", list_some(cost.unpriced_pools));
    lines.push_back(std::move(line));
  }
  return lines;
}

Json cost_json(const Cost& cost) {
  return {{"currency", cost.currency},
          {"monthlyBefore", decimal_amount(cost.monthly_before)},
          {"monthlyAfter", decimal_amount(cost.monthly_after)},
          {"hourlyAtPeak", decimal_amount(cost.hourly_at_peak)},
          {"unpricedPools", cost.unpriced_pools}};
}

}  // namespace repool::report
