#include "providers/hetzner/server_types.hpp"

#include <algorithm>
#include <set>

#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::hetzner {
namespace {

constexpr int smallest_volume_gb = 10;
constexpr int largest_volume_gb = 10240;
// Hetzner gives no hourly price for volumes.
constexpr FineMoney hours_in_month = 730;

// The API takes an ID wherever it takes a name.
template <class Item>
const Item* find_named(const std::vector<Item>& items, const std::string& text) {
  const auto id = parse_id(text);
  const auto found =
      std::ranges::find_if(items, [&](const Item& item) { return item.name == text || item.id == id; });
  return found == items.end() ? nullptr : &*found;
}

std::string unknown(const std::string& noun, const std::string& written,
                    const std::set<std::string>& choices) {
  const auto hint = suggestion(written, {choices.begin(), choices.end()});
  return "Hetzner has no " + noun + ' ' + in_quotes(written) + '.' + (hint.empty() ? "" : " " + hint);
}

std::string day_of(Time time) { return format_time(time).substr(0, 10); }

bool is_supported(const Image& image) { return image.flavor == "debian" || image.flavor == "ubuntu"; }

bool is_outdated(const Image& image) {
  const auto major = parse_count(image.version.substr(0, image.version.find('.')));
  return major && *major < (image.flavor == "debian" ? 12 : 22);
}

Money rounded(FineMoney amount) { return (amount + 500) / 1000; }

class ServerTypeCheck {
 public:
  ServerTypeCheck(CatalogueCache& cache, const MachineSpec& spec, Time now)
      : cache_(cache),
        catalogue_(cache.get()),
        spec_(spec),
        now_(now),
        location_(find_named(catalogue_.locations, spec.region)),
        type_(find_named(catalogue_.types, spec.server_type)) {}

  InstanceTypeInfo run() {
    check_location();
    check_type();
    if (type_ != nullptr) describe_machine();
    if (const auto image = find_image()) check_image(*image);
    const int size = spec_.storage_disk_gb;
    if (size != 0 && (size < smallest_volume_gb || size > largest_volume_gb)) {
      problem("A Hetzner volume has 10 to 10240 GB, so storageDiskSize cannot be " + std::to_string(size) +
              '.');
    } else if (type_ != nullptr && location_ != nullptr) {
      offer_.price = price();
    }
    return offer_;
  }

 private:
  void problem(const std::string& text) { offer_.problems.push_back(printable(text)); }
  void warning(const std::string& text) { offer_.warnings.push_back(printable(text)); }
  bool is_over(const std::optional<Time>& sold_until) const { return sold_until && *sold_until < now_; }

  void check_end_of_sale(const std::string& subject, const std::optional<Time>& sold_until) {
    if (is_over(sold_until)) {
      problem(subject + " was retired on " + day_of(*sold_until) + ". Use another.");
    } else if (sold_until) {
      warning(subject + " is deprecated, and cannot be ordered after " + day_of(*sold_until) +
              ". Move to another before a node needs replacing.");
    }
  }

  void check_location() {
    if (location_ == nullptr) {
      std::set<std::string> names;
      for (const auto& location : catalogue_.locations) names.insert(location.name);
      return problem(unknown("location", spec_.region, names));
    }
    // Zones were data centres, such as fsn1-dc14. Hetzner now picks one itself.
    if (!spec_.zone.empty() && spec_.zone != location_->name &&
        !spec_.zone.starts_with(location_->name + '-')) {
      problem("The zone " + in_quotes(spec_.zone) + " is not in the region " + in_quotes(spec_.region) +
              ". Correct it, or leave it out: Hetzner places servers by region alone.");
    }
  }

  std::set<std::string> locations_selling(const ServerType& type) const {
    std::set<std::string> names;
    for (const auto& [name, supply] : type.supply) {
      if (!is_over(supply.sold_until)) names.insert(name);
    }
    return names;
  }

  void check_type() {
    if (type_ == nullptr) {
      std::set<std::string> names;
      for (const auto& type : catalogue_.types) {
        const auto places = locations_selling(type);
        if (location_ != nullptr ? places.contains(location_->name) : !places.empty())
          names.insert(type.name);
      }
      return problem(unknown("server type", spec_.server_type, names));
    }
    if (location_ == nullptr) return;
    const auto subject = "The server type " + in_quotes(type_->name);
    const auto supply = type_->supply.find(location_->name);
    if (supply == type_->supply.end()) {
      const auto places = locations_selling(*type_);
      return problem(subject + " is not sold in " + location_->name +
                     (places.empty() ? ". Use another."
                                     : ", only in " + join({places.begin(), places.end()}, ", ") + '.'));
    }
    check_end_of_sale(subject + " in " + location_->name, supply->second.sold_until);
    if (!supply->second.in_stock && !is_over(supply->second.sold_until)) {
      warning(subject + " is out of stock in " + location_->name +
              " just now. Wait, or use another type or region.");
    }
  }

  void describe_machine() {
    // Far beyond any server, and small enough to convert.
    constexpr double most = 1e6;
    offer_.cpu_count = static_cast<int>(std::clamp(type_->cores, 0.0, most));
    offer_.memory_bytes = static_cast<std::int64_t>(std::clamp(type_->memory_gb, 0.0, most) * (1 << 30));
    if (type_->architecture == "x86") offer_.architecture = "amd64";
    if (type_->architecture == "arm") offer_.architecture = "arm64";
  }

  bool fits_type(const Image& image) const {
    return type_ == nullptr || image.architecture == type_->architecture;
  }

  // One of the wrong architecture if there is no other. Nothing is a problem.
  std::optional<Image> find_image() {
    std::optional<Image> found;
    if (const auto id = parse_id(spec_.image)) found = cache_.image(*id);
    std::set<std::string> names;
    for (const auto& image : catalogue_.images) {
      if (image.name == spec_.image && (!found || fits_type(image))) found = image;
      if (is_supported(image) && fits_type(image) && !is_over(image.sold_until)) names.insert(image.name);
    }
    if (!found) problem(unknown("image", spec_.image, names));
    return found;
  }

  void check_image(const Image& image) {
    const auto subject = "The image " + in_quotes(spec_.image);
    if (!fits_type(image)) {
      problem(subject + " is for " + image.architecture + ", but the server type " + in_quotes(type_->name) +
              " is " + type_->architecture + ". Change one of them.");
    } else if (type_ != nullptr && type_->disk_gb > 0 && image.disk_gb > type_->disk_gb) {
      problem(subject + " needs a larger disk than the server type " + in_quotes(type_->name) + " has.");
    }
    if (image.flavor.empty() || image.flavor == "unknown") {
      warning(subject + " does not say what system it holds. It must be Debian or Ubuntu, with cloud-init.");
    } else if (!is_supported(image)) {
      problem(subject + " holds " + image.flavor + ". Use a Debian or Ubuntu image.");
    } else if (is_outdated(image)) {
      warning(subject + " is older than repool supports. Use Debian 12 or Ubuntu 22.04, or later.");
    }
    if (!image.ready) problem(subject + " is still being made, or has been withdrawn.");
    check_end_of_sale(subject, image.sold_until);
  }

  // Nothing, rather than too little, if a part has no price.
  std::optional<Price> price() const {
    const auto server = type_->rates.find(location_->name);
    const auto address = catalogue_.ipv4_rates.find(location_->name);
    if (server == type_->rates.end() || address == catalogue_.ipv4_rates.end()) return std::nullopt;
    if (catalogue_.currency.empty() || (spec_.storage_disk_gb > 0 && !catalogue_.volume_gb_monthly)) {
      return std::nullopt;
    }
    const auto volume = catalogue_.volume_gb_monthly.value_or(0) * spec_.storage_disk_gb;
    return Price{printable(catalogue_.currency),
                 rounded(server->second.hourly + address->second.hourly + volume / hours_in_month),
                 rounded(server->second.monthly + address->second.monthly + volume)};
  }

  CatalogueCache& cache_;
  const Catalogue& catalogue_;
  const MachineSpec& spec_;
  Time now_;
  const Location* location_;
  const ServerType* type_;
  InstanceTypeInfo offer_;
};

}  // namespace

InstanceTypeInfo make_offer(CatalogueCache& cache, const MachineSpec& spec, Time now) {
  return ServerTypeCheck(cache, spec, now).run();
}

}  // namespace repool::hetzner
