#include "model/text.hpp"
#include "tests/integration/hetzner/rig.hpp"

namespace repool::test {
namespace {

MachineSpec pool_of(const std::string& type, const std::string& image, const std::string& region = "fsn1") {
  return {.region = region, .server_type = type, .image = image};
}

InstanceTypeInfo small_offer(const std::optional<Price>& price) {
  return {.price = price, .cpu_count = 2, .memory_bytes = 4LL << 30, .architecture = "amd64"};
}

// The only problem or warning, after a word that says which it is. Empty if there is neither.
std::string verdict(providers::Provider& provider, const MachineSpec& spec) {
  const auto offer = provider.offer(spec);
  Lines lines;
  for (const auto& text : offer.problems) lines.push_back("problem: " + text);
  for (const auto& text : offer.warnings) lines.push_back("warning: " + text);
  REQUIRE_MESSAGE(lines.size() <= 1, join(lines, "\n"));
  return join(lines, "");
}

}  // namespace

TEST_CASE(
    "a price is net, has the address and the volume in it, and comes from a catalogue that is read once") {
  HetznerRig rig;
  rig.tell("settings", R"({"largest_page": 3})");
  // A month: 8 + 0.5 + 50 * 0.044. An hour: 0.0128 + 0.0008 + 2.2 / 730.
  CHECK((rig.provider->offer(rig.spec()) == small_offer(Price{"EUR", 16'614, 10'700'000})));
  rig.tell("forget");
  CHECK((rig.provider->offer(pool_of("cpx11", "debian-12", "ash")) ==
         small_offer(Price{"EUR", 10'400, 6'500'000})));
  CHECK(rig.cloud.requests() == Lines{});

  rig.change(
      "server_types", "cpx22",
      R"({"prices": [{"location": "fsn1", "price_hourly": {"net": "1e3"}, "price_monthly": {"net": "8"}}]})");
  CHECK((rig.open("prod")->offer(rig.spec()) == small_offer(std::nullopt)));
  rig.tell("fail", R"({"match": "server_types.*&page=2", "times": -1})");
  CHECK_THROWS_AS(rig.open("prod")->offer(rig.spec()), Unavailable);
}

TEST_CASE("an offer has the server type's size, and its architecture as Kubernetes names it") {
  HetznerRig rig;
  rig.change("server_types", "cax11", R"({"cores": 1, "memory": 0.5})");
  const auto offer = rig.provider->offer(pool_of("cax11", "debian-12"));
  CHECK(offer.cpu_count == 1);
  CHECK(offer.memory_bytes == 512 << 20);
  CHECK(offer.architecture == "arm64");
  CHECK(rig.provider->offer(pool_of("t3.large", "debian-12")).cpu_count == 0);
}

TEST_CASE("a name that Hetzner does not know gets a near miss, or the names that would do") {
  HetznerRig rig;
  const auto of = [&](const MachineSpec& spec) { return verdict(*rig.provider, spec); };
  CHECK(of(pool_of("CPX22", "debian-12")) == Naming{"problem", "server type", "CPX22", "cpx22"});
  CHECK_FALSE(of(pool_of("CPX22", "debian-12")) == Naming{"ccx13"});
  CHECK(of(pool_of("t3.large", "debian-12", "ash")) == Naming{"problem", "t3.large", "ccx13, cpx11, cpx21"});
  CHECK(of(pool_of("cpx22", "ubuntu-2404")) == Naming{"problem", "ubuntu-2404", "ubuntu-24.04"});
  CHECK_FALSE(of(pool_of("cpx22", "ubuntu-2404")) == Naming{"debian-12"});
  CHECK(of(pool_of("cpx22", "4711")) == Naming{"problem", "image", "4711", "debian-12"});
  CHECK(of(pool_of("cpx22", "debian-12", "eu-central")) ==
        Naming{"problem", "eu-central", "ash, fsn1, hel1"});
  CHECK_FALSE(of(pool_of("cpx22", "../servers\x1b[2J")) == Containing{"\x1b"});
  CHECK(of(pool_of("109", "1006", "1")) == "");
}

TEST_CASE("type, image, location, zone and disk must fit together") {
  HetznerRig rig;
  rig.cloud.control("change", {{"kind", "images"}, {"name", 1008}, {"set", {{"os_flavor", "rocky"}}}});
  rig.cloud.control("change", {{"kind", "images"}, {"name", 1002}, {"set", {{"disk_size", 160}}}});
  rig.cloud.control("change", {{"kind", "images"}, {"name", 1001}, {"set", {{"status", "creating"}}}});
  const auto of = [&](const MachineSpec& spec) { return verdict(*rig.provider, spec); };
  CHECK(of(pool_of("cax11", "debian-12")) == "");
  CHECK(of(pool_of("cax11", "debian-12", "ash")) == Naming{"problem", "cax11", "ash", "fsn1, hel1, nbg1"});
  CHECK(of(pool_of("cax11", "1006")) == Naming{"problem", "1006", "x86", "cax11", "arm"});
  CHECK(of(pool_of("cpx22", "1008")) == Naming{"problem", "1008", "rocky"});
  CHECK(of(pool_of("cpx22", "1002")) == Naming{"problem", "1002", "disk", "cpx22"});
  CHECK(of(pool_of("cax11", "1001")) == Naming{"problem", "1001", "being made"});
  CHECK(of(pool_of("cpx22", "1010")) == Naming{"warning", "1010", "cloud-init"});

  auto spec = rig.spec();
  spec.zone = "fsn1-dc14";
  CHECK(of(spec) == "");
  spec.zone = "nbg1-dc3";
  CHECK(of(spec) == Naming{"problem", "zone", "nbg1-dc3", "fsn1"});
  spec = rig.spec();
  spec.storage_disk_gb = 10241;
  CHECK(of(spec) == Naming{"problem", "storageDiskSize", "10241"});
}

TEST_CASE("deprecation and an empty stock are warnings, and retirement is a problem") {
  HetznerRig rig;
  rig.tell("stock", R"({"server_type": "cpx22", "location": "hel1", "available": false})");
  rig.cloud.control("change", {{"kind", "images"},
                               {"name", 1008},
                               {"set", {{"deprecation", {{"unavailable_after", "2099-02-15T00:00:00Z"}}}}}});
  const auto of = [&](const MachineSpec& spec) { return verdict(*rig.provider, spec); };
  CHECK(of(pool_of("cpx22", "debian-12", "hel1")) == Naming{"warning", "cpx22", "hel1", "stock"});
  CHECK(of(pool_of("cpx31", "debian-12", "hel1")) == "");
  CHECK(of(pool_of("cpx31", "debian-12")) == Naming{"warning", "cpx31", "fsn1", "deprecated"});
  CHECK(of(pool_of("cpx31", "debian-12", "nbg1")) ==
        Naming{"problem", "cpx31", "nbg1", "retired", "2020-04-01"});
  CHECK(of(pool_of("cpx22", "debian-13")) == Naming{"warning", "debian-13", "deprecated", "2099-02-15"});
  const auto oldest = rig.provider->offer(pool_of("cpx22", "ubuntu-20.04"));
  CHECK(oldest.problems.at(0) == Naming{"ubuntu-20.04", "retired"});
  CHECK(oldest.warnings.at(0) == Naming{"ubuntu-20.04", "Ubuntu 22.04"});
}

}  // namespace repool::test
