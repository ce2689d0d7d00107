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

// Each problem and warning, on a line that says which it is.
std::string verdict(providers::Provider& provider, const MachineSpec& spec) {
  const auto offer = provider.offer(spec);
  Lines lines;
  for (const auto& text : offer.problems) lines.push_back("problem: " + text);
  for (const auto& text : offer.warnings) lines.push_back("warning: " + text);
  return join(lines, "\n");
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
  CHECK(of(pool_of("CPX22", "debian-12")) ==
        R"(problem: Hetzner has no server type "CPX22". Did you mean "cpx22"?)");
  CHECK(of(pool_of("t3.large", "debian-12", "ash")) == Containing{"Use one of: ccx13, cpx11, cpx21"});
  CHECK(of(pool_of("cpx22", "ubuntu-2404")) == Containing{R"(Did you mean "ubuntu-24.04"?)"});
  CHECK(of(pool_of("cpx22", "4711")) ==
        Containing{R"(problem: Hetzner has no image "4711". Use one of: debian-12)"});
  CHECK(of(pool_of("cpx22", "debian-12", "eu-central")) == Containing{"Use one of: ash, fsn1, hel1"});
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
  CHECK(of(pool_of("cax11", "debian-12", "ash")) == Containing{"not sold in ash, only in fsn1, hel1, nbg1."});
  CHECK(of(pool_of("cax11", "1006")) == Containing{R"(problem: The image "1006" is for x86, but)"});
  CHECK(of(pool_of("cpx22", "1008")) == Containing{R"(problem: The image "1008" holds rocky)"});
  CHECK(of(pool_of("cpx22", "1002")) == Containing{"needs a larger disk"});
  CHECK(of(pool_of("cax11", "1001")) == Containing{"is still being made"});
  CHECK(of(pool_of("cpx22", "1010")) == Containing{R"(warning: The image "1010" does not say)"});

  auto spec = rig.spec();
  spec.zone = "fsn1-dc14";
  CHECK(of(spec) == "");
  spec.zone = "nbg1-dc3";
  CHECK(of(spec) == Containing{R"(problem: The zone "nbg1-dc3" is not in the region "fsn1".)"});
  spec.storage_disk_gb = 10241;
  CHECK(of(spec) == Containing{"storageDiskSize cannot be 10241"});
}

TEST_CASE("deprecation and an empty stock are warnings, and retirement is a problem") {
  HetznerRig rig;
  rig.tell("stock", R"({"server_type": "cpx22", "location": "hel1", "available": false})");
  rig.cloud.control("change",
                    {{"kind", "images"}, {"name", 1008}, {"set", {{"deprecated", "2098-11-15T00:00:00Z"}}}});
  const auto of = [&](const MachineSpec& spec) { return verdict(*rig.provider, spec); };
  CHECK(of(pool_of("cpx22", "debian-12", "hel1")) ==
        Containing{R"(warning: The server type "cpx22" is out of stock)"});
  CHECK(of(pool_of("cpx31", "debian-12", "hel1")) == "");
  CHECK(of(pool_of("cpx31", "debian-12")) ==
        Containing{R"(warning: The server type "cpx31" in fsn1 is deprecated)"});
  CHECK(of(pool_of("cpx31", "debian-12", "nbg1")) ==
        R"(problem: The server type "cpx31" in nbg1 was retired on 2020-04-01. Use another.)");
  CHECK(
      of(pool_of("cpx22", "debian-13")) ==
      Containing{R"(warning: The image "debian-13" is deprecated, and cannot be ordered after 2099-02-15)"});
  CHECK(of(pool_of("cpx22", "ubuntu-20.04")) ==
        Containing{R"(problem: The image "ubuntu-20.04" was retired)"});
  CHECK(of(pool_of("cpx22", "ubuntu-20.04")) == Containing{"older than repool supports"});
}

}  // namespace repool::test
