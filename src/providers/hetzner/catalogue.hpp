// What Hetzner sells, read once.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "model/cloud.hpp"
#include "providers/hetzner/api.hpp"

namespace repool::hetzner {

// Net, in billionths of the currency's unit, so that a price per GB is not rounded before it is multiplied.
using FineMoney = std::int64_t;

struct Rate {
  FineMoney hourly = 0;
  FineMoney monthly = 0;
};

using Rates = std::map<std::string, Rate>;  // By location.

struct Location {
  Id id = 0;
  std::string name;
};

struct Availability {
  bool in_stock = true;
  std::optional<Time> sold_until;  // Set once it is deprecated.
};

struct ServerType {
  Id id = 0;
  std::string name;
  std::string architecture;
  double cores = 0;
  double memory_gb = 0;
  double disk_gb = 0;
  std::map<std::string, Availability> supply;  // By location.
  Rates rates;
};

struct Image {
  Id id = 0;
  std::string name;  // A snapshot has none.
  std::string architecture;
  std::string flavor;
  std::string version;
  double disk_gb = 0;
  bool ready = true;
  std::optional<Time> sold_until;
};

struct Catalogue {
  std::vector<Location> locations;
  std::vector<ServerType> types;
  std::vector<Image> images;  // Hetzner's own.
  std::string currency;
  std::optional<FineMoney> volume_gb_monthly;
  Rates ipv4_rates;
};

class CatalogueCache {
 public:
  explicit CatalogueCache(Api& api) : api_(api) {}

  const Catalogue& get();
  // Of any kind, the project's snapshots included.
  std::optional<Image> image(Id id);

 private:
  Api& api_;
  std::mutex mutex_;
  std::optional<Catalogue> catalogue_;
  std::map<Id, std::optional<Image>> images_;
};

}  // namespace repool::hetzner
