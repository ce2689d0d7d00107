// The AWS module and the S3 backend against moto. Each apply takes many seconds, so the stories are long.
#include <nlohmann/json.hpp>

#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/system.hpp"
#include "tests/integration/opentofu/helpers.hpp"
#include "tests/support/opentofu_fixture/moto.hpp"

namespace repool::test {
namespace {

namespace fs = std::filesystem;

constexpr auto zone_with_subnet = "eu-west-1b";

class AwsRig : public ProviderRig {
 public:
  opentofu::Options options(const std::string& cluster,
                            nlohmann::json settings = nlohmann::json::object()) const {
    settings.emplace("endpoint", moto.url());
    settings["subnets"][zone_with_subnet] = subnet;
    return {cluster,
            {"amazon", "aws", {}, {"", "local", bench.backend_config(), settings.dump()}},
            {{"accesskey", "MARKERaccess"}, {"secretkey", "MARKERsecret\n"}}};
  }

  std::unique_ptr<providers::Provider> open(const std::string& cluster) override {
    return opentofu::open_provider(options(cluster));
  }

  MachineSpec spec() const override {
    return {.provider = "amazon",
            .provider_type = "aws",
            .region = Moto::region,
            .server_type = "t3.small",
            .image = Moto::image,
            .storage_disk_gb = 70};
  }

  void lose_next_creation() override { bench.lose_next_apply(); }

  void break_a_page(bool broken) override {
    const auto record = bench.states() / bench.workspaces().front() / "terraform.tfstate";
    if (broken) whole_ = read_file(record);
    write_file(record, broken ? whole_.substr(0, whole_.size() / 2) : whole_);
  }

  std::vector<std::string> server_names() override {
    Lines names;
    for (const auto& tags : xml_values(instances(), "tagSet")) {
      const auto keys = xml_values(tags, "key");
      const auto name = static_cast<std::size_t>(std::ranges::find(keys, "Name") - keys.begin());
      names.push_back(xml_values(tags, "value").at(name));
    }
    std::ranges::sort(names);
    return names;
  }

  // Whatever its tags, so that an orphan without any shows too.
  std::vector<std::string> everything() override {
    Lines made;
    std::ranges::set_difference(all_ids(), at_first_, std::back_inserter(made));
    return made;
  }

  std::string instances() {
    return moto.ec2(
        "Action=DescribeInstances&Filter.1.Name=instance-state-name&Filter.1.Value.1=running"
        "&Filter.1.Value.2=stopped");
  }

  std::string tagged(const std::string& kind, const std::string& key, const std::string& value) {
    return moto.ec2("Action=Describe" + kind + "&Filter.1.Name=tag:" + key + "&Filter.1.Value.1=" + value);
  }

  TofuBench bench;
  Moto moto;
  // Of the account's default VPC.
  std::string subnet =
      xml_values(
          moto.ec2(std::string("Action=DescribeSubnets&Filter.1.Name=availability-zone&Filter.1.Value.1=") +
                   zone_with_subnet),
          "subnetId")
          .at(0);

 private:
  std::set<std::string> all_ids() {
    std::set<std::string> ids;
    for (const auto& id : xml_values(instances(), "instanceId")) ids.insert(id);
    for (const auto& [kind, tag] : StringMap{{"Volumes", "volumeId"},
                                             {"Vpcs", "vpcId"},
                                             {"Subnets", "subnetId"},
                                             {"SecurityGroups", "groupName"},
                                             {"InternetGateways", "internetGatewayId"},
                                             {"RouteTables", "routeTableId"}}) {
      for (const auto& id : xml_values(moto.ec2("Action=Describe" + kind), tag)) ids.insert(id);
    }
    return ids;
  }

  SharedAwsProvider provider_{bench};
  std::set<std::string> at_first_ = all_ids();
  std::string whole_;
};

Lines open_ports(AwsRig& rig, const std::string& pool) {
  const auto group = rig.tagged("SecurityGroups", "repool.dev/pool", pool);
  auto ports = xml_values(xml_values(group, "ipPermissions").at(0), "fromPort");
  std::ranges::sort(ports);
  return ports;
}

void forget_resource(const fs::path& workspace, const std::string& type) {
  auto state = nlohmann::json::parse(read_file(workspace / "terraform.tfstate"));
  auto& resources = state["resources"].get_ref<nlohmann::json::array_t&>();
  REQUIRE(std::erase_if(resources, [&](const auto& one) { return one.at("type") == type; }) == 1);
  write_file(workspace / "terraform.tfstate", state.dump());
}

void check_spot_machine(AwsRig& rig, const providers::Server& server, const providers::CreateRequest& order) {
  const auto instance = rig.tagged("Instances", "Name", server.name);
  CHECK(xml_values(instance, "instanceId") == Lines{server.id});
  CHECK(xml_values(instance, "ipAddress") == Lines{server.address});
  CHECK(xml_values(instance, "subnetId").at(0) == rig.subnet);
  CHECK(xml_values(instance, "instanceLifecycle") == Lines{"spot"});
  CHECK(xml_values(instance, "httpTokens") == Lines{"required"});
  CHECK(xml_values(instance, "httpPutResponseHopLimit") == Lines{"1"});
  CHECK(rig.moto.ec2("Action=DescribeInstanceAttribute&Attribute=userData&InstanceId=" + server.id) ==
        Containing{encode_base64(order.user_data)});
  const auto disks = rig.moto.ec2(
      "Action=DescribeVolumes&Filter.1.Name=attachment.instance-id&Filter.1.Value.1=" + server.id);
  auto sizes = xml_values(disks, "size");
  std::ranges::sort(sizes);
  CHECK(sizes == Lines{"50", "70"});
  CHECK(xml_values(disks, "encrypted") == Lines{"true", "true"});
  const auto& path = server.disk_paths.at(0);
  CHECK(rig.moto.ec2("Action=DescribeVolumes&VolumeId.1=vol-" + path.substr(path.rfind("_vol") + 4)) ==
        Containing{"<size>70</size>"});
}

// As "22 0.0.0.0/0", sorted.
Lines openings(AwsRig& rig) {
  const auto rules =
      xml_values(rig.tagged("SecurityGroups", "repool.dev/pool", "main"), "ipPermissions").at(0);
  Lines lines;
  for (auto at = rules.find("<ipProtocol>"); at != std::string::npos;) {
    const auto next = rules.find("<ipProtocol>", at + 1);
    const auto rule = rules.substr(at, next - at);
    for (const auto& source : xml_values(rule, "cidrIp"))
      lines.push_back(xml_values(rule, "fromPort").at(0) + " " + source);
    at = next;
  }
  std::ranges::sort(lines);
  return lines;
}

TEST_CASE("S46: the AWS module's firewall follows the policy, past drift and an apply that was cut short") {
  AwsRig rig;
  auto options = rig.options("prod", {{"apiSources", {"10.0.0.0/8"}}});
  options.recheck_after = 0s;
  const auto provider = opentofu::open_provider(options);
  const auto state = [&] { return provider->list().firewalls.at(0); };
  const FirewallSources office{{"192.0.2.0/24"}, {"198.51.100.0/24"}};
  auto order = order_of("prod", "main", 1, rig.spec(), Role::Control);
  order.firewall = {.ssh = {"203.0.113.7/32"}};
  const auto server = provider->create(order);
  CHECK(openings(rig) == Lines{"22 203.0.113.7/32", "51820 0.0.0.0/0", "6443 10.0.0.0/8"});
  CHECK(state().sources == order.firewall);

  provider->update_firewalls(office, [] {});
  const Lines narrow{"22 192.0.2.0/24", "51820 0.0.0.0/0", "6443 198.51.100.0/24"};
  CHECK(openings(rig) == narrow);
  CHECK(state().drift == "");

  const auto group = xml_values(rig.tagged("SecurityGroups", "repool.dev/pool", "main"), "groupId").at(0);
  rig.moto.ec2("Action=AuthorizeSecurityGroupIngress&GroupId=" + group +
               "&IpPermissions.1.IpProtocol=tcp&IpPermissions.1.FromPort=22&IpPermissions.1.ToPort=22"
               "&IpPermissions.1.IpRanges.1.CidrIp=0.0.0.0/0");
  CHECK(state().drift != "");
  provider->update_firewalls(office, [] {});
  CHECK(openings(rig) == narrow);
  CHECK(state().drift == "");

  provider->update_firewalls({}, [] {});
  const Lines as_set{"22 0.0.0.0/0", "51820 0.0.0.0/0", "6443 10.0.0.0/8"};
  CHECK(openings(rig) == as_set);
  rig.bench.lose_next_apply();
  CHECK_THROWS_AS(provider->update_firewalls(office, [] {}), Error);
  REQUIRE(openings(rig) == narrow);
  CHECK(state().drift != "");
  provider->update_firewalls({}, [] {});
  CHECK(openings(rig) == as_set);
  CHECK(provider->list().servers.at(0).id == server.id);
}

TEST_CASE("the AWS module keeps the contract of every provider") {
  AwsRig rig;
  check_provider_contract(rig);
  CHECK(rig.bench.workspaces() == Lines{});
}

TEST_CASE(
    "the AWS module creates, scales, renames and destroys a pool, past stopped and reclaimed machines") {
  AwsRig rig;
  auto provider = rig.open("prod");
  const auto old_order = [&](int ordinal) {
    return order_of("prod", "old", ordinal, rig.spec(), Role::Control);
  };
  const auto first = provider->create(old_order(1));
  CHECK(open_ports(rig, "old") == Lines{"22", "51820", "6443"});

  INFO("S26: another account does not read as no machines");
  {
    const Moto other_account;
    auto mistaken = rig.options("prod", {{"endpoint", other_account.url()}});
    mistaken.recheck_after = 0s;
    CHECK(error_of([&] { opentofu::open_provider(mistaken)->list(); }) ==
          Naming{"old", "amazon", "credentials", "account"});
  }

  INFO("scaling takes a new setting for the firewall, and leaves a stopped machine, a route and the network");
  const auto table = xml_values(rig.tagged("RouteTables", "repool.dev/pool", "old"), "routeTableId").at(0);
  const auto gateway =
      xml_values(rig.tagged("InternetGateways", "repool.dev/pool", "old"), "internetGatewayId").at(0);
  rig.moto.ec2("Action=CreateRoute&DestinationCidrBlock=192.0.2.0/24&RouteTableId=" + table +
               "&GatewayId=" + gateway);
  rig.moto.ec2("Action=StopInstances&InstanceId.1=" + first.id);
  provider = opentofu::open_provider(
      rig.options("prod", {{"apiSources", Lines{}}, {"subnets", {{Moto::region, rig.subnet}}}}));
  const auto second = provider->create(old_order(2));
  CHECK_FALSE(provider->list().servers.at(0).running);
  CHECK(rig.tagged("Instances", "Name", first.name) == Containing{"<name>stopped</name>"});
  CHECK(open_ports(rig, "old") == Lines{"22", "51820"});

  INFO("a rename is a second pool, and then the first one's end");
  auto spot = rig.spec();
  spot.spot = true;
  spot.zone = zone_with_subnet;
  const auto new_order = [&](int ordinal) { return order_of("prod", "new", ordinal, spot); };
  CHECK(together({[&] { provider->create(new_order(1)); }, [&] { provider->create(new_order(2)); },
                  [&] { provider->power_off(second); }}) == Lines(3, no_failure));
  CHECK(rig.tagged("Instances", "Name", second.name) == Containing{"<name>stopped</name>"});
  const auto servers = provider->list().servers;
  REQUIRE(servers.size() == 4);
  check_spot_machine(rig, servers[0], new_order(1));
  CHECK(open_ports(rig, "new") == Lines{"22", "51820"});
  INFO("S33: a spot machine is not power-cycled, since that would end it");
  const auto state = rig.bench.all_state();
  CHECK_FALSE(provider->power_cycle(servers[0]));
  CHECK(rig.bench.all_state() == state);
  CHECK(rig.tagged("Instances", "Name", servers[0].name) == Containing{"<name>running</name>"});
  CHECK(together({[&] { provider->destroy(first); }, [&] { provider->destroy(second); }}) ==
        Lines(2, no_failure));
  CHECK(rig.server_names() == Lines{servers[0].name, servers[1].name});
  CHECK(xml_values(rig.tagged("Vpcs", "repool.dev/pool", "old"), "vpcId") == Lines{});

  INFO("S26: a machine that has just lost its labels is not deleted; one that was reclaimed is not listed");
  rig.moto.ec2("Action=TerminateInstances&InstanceId.1=" + servers[0].id);
  rig.moto.ec2("Action=DeleteTags&Tag.1.Key=repool.dev/cluster&ResourceId.1=" + servers[1].id);
  const auto refusal = error_of([&] { provider->destroy(servers[1]); });
  CHECK(refusal == Naming{servers[1].name, "labels"});
  CHECK(rig.server_names() == Lines{servers[1].name});
  rig.moto.ec2("Action=CreateTags&Tag.1.Key=repool.dev/cluster&Tag.1.Value=prod&ResourceId.1=" +
               servers[1].id);
  INFO("S25: the list and the next change get past a machine of which the state lacks a part");
  forget_resource(rig.bench.states() / rig.bench.workspaces().at(1), "aws_ec2_instance_state");
  auto options = rig.options("prod");
  options.recheck_after = 0s;
  provider = opentofu::open_provider(options);
  CHECK(listed_by(*provider) == Lines{servers[1].name});

  INFO("to power a spot machine off ends it");
  provider->power_off(servers[1]);
  CHECK(rig.server_names() == Lines{});
  CHECK(rig.bench.all_state().find("MARKER") == std::string::npos);
  provider->tidy();
  CHECK(rig.everything() == Lines{});
  CHECK(rig.bench.workspaces() == Lines{});

  CHECK((refusal + join(rig.bench.commands(), "\n")).find("MARKER") == std::string::npos);
}

TEST_CASE("S25: the AWS module finds by its tags a pool of which the state has nothing, and removes it") {
  AwsRig rig;
  const auto order = order_of("prod", "web", 1, rig.spec());
  rig.lose_next_creation();
  CHECK(failure_of([&] { rig.open("prod")->create(order); }) == Containing{"Unavailable: "});
  REQUIRE(rig.server_names() == Lines{order.identity.name});
  rig.open("prod")->tidy();
  CHECK(rig.everything() == Lines{});

  INFO("S30: the credentials are in no error or argument list");
  auto options = rig.options("prod", {{"sshSource", Lines{}}});
  options.credentials.erase("accesskey");
  const auto error = error_of([&] { opentofu::open_provider(options)->create(order); });
  CHECK(error == Naming{"Secret", "accesskey", "secretkey"});
  CHECK(error == Naming{"settings", "apiSources", "sshSources"});
  CHECK((error + join(rig.bench.commands(), "\n")).find("MARKER") == std::string::npos);
}

TEST_CASE("S25: in S3 the state is locked without being asked, and a stale lock is reported and left") {
  const TofuBench bench;
  Moto moto;
  const ScopedVariable key("AWS_ACCESS_KEY_ID", "key-for-s3");
  const ScopedVariable secret("AWS_SECRET_ACCESS_KEY", "backend-secret");
  const ScopedVariable home("HOME", bench.folder().path().string());
  moto.s3("PUT", "/states");
  auto options = bench.toy_options("prod");
  options.provider.module.backend_type = "s3";
  options.provider.module.backend_config = nlohmann::json{
      {"bucket", "states"},
      {"key", "repool"},
      {"region", "us-east-1"},
      {"endpoints", {{"s3", moto.url()}}},
      {"use_path_style", true},
      {"skip_credentials_validation", true},
      {"skip_metadata_api_check", true},
      {"skip_requesting_account_id", true}}.dump();
  const auto provider = opentofu::open_provider(options);
  const auto server = provider->create(toy_order(1));
  const auto objects = [&] { return xml_values(moto.s3("GET", "/states"), "Key"); };
  REQUIRE(objects().size() == 2);

  const auto lock = "/states/" + objects().front() + ".tflock";
  moto.s3("PUT", lock, R"({"ID": "1234", "Who": "ci@runner", "Created": "2026-01-02T03:04:05Z"})");
  const auto failure = failure_of([&] { provider->destroy(server); });
  CHECK(failure.starts_with("Unavailable: "));
  CHECK(failure == Naming{"ci@runner", "2026-01-02 03:04:05"});
  CHECK(failure == Naming{"tofu force-unlock 1234"});
  CHECK(objects().size() == 3);
  CHECK(listed_by(*provider) == Lines{server.name});

  moto.s3("DELETE", lock);
  provider->destroy(server);
  provider->tidy();
  CHECK(objects() == Lines{});
}

}  // namespace
}  // namespace repool::test
