#include "providers/hetzner/catalogue.hpp"

#include <nlohmann/json.hpp>

namespace repool::hetzner {
namespace {

// From "0.0440000000000000". At most five whole digits, so that the largest volume cannot overflow.
std::optional<FineMoney> parse_price(const std::string& text) {
  constexpr std::size_t places = 9;
  const auto point = text.find('.');
  const auto whole = text.substr(0, point);
  auto fraction = point == std::string::npos ? "" : text.substr(point + 1);
  if (whole.empty() || whole.size() > 5 || fraction.find_first_not_of("0123456789") != std::string::npos) {
    return std::nullopt;
  }
  fraction.resize(places, '0');
  return parse_id(whole + fraction);
}

Rates parse_rates(const Json& prices) {
  Rates rates;
  for (const auto& price : prices) {
    const auto hourly = parse_price(text_at(price, "price_hourly/net"));
    const auto monthly = parse_price(text_at(price, "price_monthly/net"));
    if (hourly && monthly) rates[text_at(price, "location")] = {*hourly, *monthly};
  }
  return rates;
}

double size_at(const Json& value, std::string_view path) {
  const auto& size = field(value, path);
  return size.is_number() ? size.get<double>() : 0;
}

std::optional<Time> end_of_sale(const Json& of) {
  return parse_time(text_at(of, "deprecation/unavailable_after"));
}

ServerType parse_type(const Json& value) {
  ServerType type{.id = number_at(value, "id").value_or(0),
                  .name = text_at(value, "name"),
                  .architecture = text_at(value, "architecture"),
                  .cores = size_at(value, "cores"),
                  .memory_gb = size_at(value, "memory"),
                  .disk_gb = size_at(value, "disk"),
                  .rates = parse_rates(field(value, "prices"))};
  const auto everywhere = end_of_sale(value);
  for (const auto& place : field(value, "locations")) {
    const auto here = end_of_sale(place);
    type.supply[text_at(place, "name")] = {field(place, "available") != false, here ? here : everywhere};
  }
  if (field(value, "locations").is_null()) {
    for (const auto& rate : type.rates) type.supply[rate.first] = {true, everywhere};
  }
  return type;
}

Image parse_image(const Json& value) {
  const auto status = text_at(value, "status");
  return {.id = number_at(value, "id").value_or(0),
          .name = text_at(value, "name"),
          .architecture = text_at(value, "architecture"),
          .flavor = text_at(value, "os_flavor"),
          .version = text_at(value, "os_version"),
          .disk_gb = size_at(value, "disk_size"),
          .ready = (status.empty() || status == "available") && field(value, "deleted").is_null(),
          .sold_until = end_of_sale(value)};
}

Catalogue fetch_catalogue(Api& api) {
  Catalogue catalogue;
  for (const auto& value : api.list_unsorted("/locations", "locations")) {
    catalogue.locations.push_back({number_at(value, "id").value_or(0), text_at(value, "name")});
  }
  for (const auto& value : api.list_unsorted("/server_types", "server_types")) {
    catalogue.types.push_back(parse_type(value));
  }
  for (const auto& value : api.list("/images", "images", "type=system&type=app&include_deprecated=true")) {
    catalogue.images.push_back(parse_image(value));
  }
  const auto answer = api.call("GET", "/pricing");
  catalogue.currency = text_at(answer, "pricing/currency");
  catalogue.volume_gb_monthly = parse_price(text_at(answer, "pricing/volume/price_per_gb_month/net"));
  for (const auto& address : field(answer, "pricing/primary_ips")) {
    if (text_at(address, "type") == "ipv4") catalogue.ipv4_rates = parse_rates(field(address, "prices"));
  }
  return catalogue;
}

}  // namespace

const Catalogue& CatalogueCache::get() {
  const std::lock_guard lock(mutex_);
  if (!catalogue_) catalogue_ = fetch_catalogue(api_);
  return *catalogue_;
}

std::optional<Image> CatalogueCache::image(Id id) {
  const std::lock_guard lock(mutex_);
  if (!images_.contains(id)) {
    const auto answer = api_.call_if_there("GET", "/images/" + std::to_string(id));
    images_[id] = answer.is_null() ? std::nullopt : std::optional(parse_image(field(answer, "image")));
  }
  return images_.at(id);
}

}  // namespace repool::hetzner
