#include "tests/unit/diff/drafts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/load.hpp"
#include "model/text.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

int below(std::size_t bound, std::mt19937& random) { return static_cast<int>(random() % bound); }

void add_random_pool(Draft& draft, Role role, std::mt19937& random) {
  DraftPool pool{fmt::format("p{}", ++draft.serial),
                 role,
                 1 + below(role == Role::Compute ? 6 : 3, random),
                 {},
                 below(2, random)};
  if (below(4, random) == 0) {
    for (int host = 0; host < pool.count; ++host) pool.hosts.push_back(++draft.serial);
  }
  draft.pools.push_back(pool);
}

void change_pool(Draft& draft, std::mt19937& random) {
  auto& pool = draft.pools[random() % draft.pools.size()];
  switch (below(9, random)) {
    case 0:
    case 1:
      ++pool.image;
      [[fallthrough]];
    case 2:
      pool.name = fmt::format("p{}", ++draft.serial);
      break;
    case 3:
    case 4:
    case 5:
      pool.count = 1 + below(8, random);
      if (pool.hosts.size() > 1) pool.hosts.erase(pool.hosts.begin());
      if (!pool.hosts.empty() && below(2, random) == 0) pool.hosts.push_back(++draft.serial);
      break;
    case 6:
    case 7:
      ++pool.label;
      break;
    default:
      ++pool.image;
  }
}

class ShuffledYaml {
 public:
  explicit ShuffledYaml(std::mt19937& random) : random_(random) {}

  std::string list(Lines items) { return "[" + shuffled(std::move(items), ", ") + "]"; }
  std::string map(Lines entries) { return "{" + shuffled(std::move(entries), ", ") + "}"; }
  std::string shuffled(Lines parts, const char* separator) {
    std::ranges::shuffle(parts, random_);
    return join(parts, separator);
  }

  std::string pool(const DraftPool& pool) {
    Lines fields{"name: " + pool.name, "labels: " + map({"a: x", fmt::format("b: v{}", pool.label)})};
    Lines hosts;
    for (const int host : pool.hosts)
      hosts.push_back(map({fmt::format("endpoint: 192.0.2.{}", host), "secretRef: {name: s}"}));
    if (!hosts.empty()) return map({fields[0], fields[1], "nodes: " + list(hosts)});
    fields.insert(fields.end(),
                  {fmt::format("count: {}", pool.count), fmt::format("image: i{}", pool.image),
                   "serverType: t", fmt::format("providerSpec: {{name: c{}, region: r}}", pool.provider)});
    if (below(2, random_) == 0) fields.emplace_back("storageDiskSize: 50");
    return map(fields);
  }

  std::string spec(const Draft& draft) {
    Lines providers;
    for (const int tag : draft.template_tags) {
      providers.push_back(
          map({fmt::format("name: c{}", providers.size()), "providerType: hetzner", "secretRef: {name: s}",
               fmt::format("templates: {{repository: 'https://example.com/t', path: p, tag: v{}}}", tag)}));
    }
    std::map<bool, Lines> definitions;
    std::map<Role, Lines> uses;
    for (const auto& one : draft.pools) {
      definitions[one.hosts.empty()].push_back(pool(one));
      uses[one.role].push_back(one.name);
    }
    const auto cluster = map({"name: prod", "version: " + to_string(draft.version), "network: 10.1.0.0/24",
                              "pools: " + map({"control: " + list(uses[Role::Control]),
                                               "compute: " + list(uses[Role::Compute])})});
    Lines sections{
        "providers: " + list(providers), "kubernetes: {clusters: [" + cluster + "]}",
        "nodePools: " + map({"dynamic: " + list(definitions[true]), "static: " + list(definitions[false])})};
    if (const auto& pools = uses[Role::LoadBalancer]; !pools.empty()) {
      sections.push_back(fmt::format(
          "loadBalancers: {{roles: [{{name: r, protocol: tcp, port: 80, targetPort: 80, targetPools: {}}}], "
          "clusters: [{{name: edge, roles: [r], targetedK8s: prod, pools: {}, dns: {{dnsZone: z.example, "
          "provider: c0}}}}]}}",
          list(uses[Role::Control]), list(pools)));
    }
    return map(sections);
  }

 private:
  std::mt19937& random_;
};

}  // namespace

Draft random_draft(std::mt19937& random) {
  Draft draft{.max_unavailable = 1 + below(2, random), .in_place = below(3, random) == 0};
  add_random_pool(draft, Role::Control, random);
  for (int pools = 1 + below(3, random); pools > 0; --pools) add_random_pool(draft, Role::Compute, random);
  if (below(4, random) == 0) add_random_pool(draft, Role::LoadBalancer, random);
  return draft;
}

Draft changed_draft(Draft draft, std::mt19937& random) {
  const auto start = draft.version;
  for (int changes = 1 + below(4, random); changes > 0; --changes) {
    const int kind = below(10, random);
    if (kind < 2)
      draft.version = kind == 0 ? Version{1, start.minor + 1, 0} : Version{1, start.minor, start.patch + 1};
    if (kind == 2) ++draft.template_tags[random() % 2];
    if (kind == 3) add_random_pool(draft, static_cast<Role>(below(3, random)), random);
    if (kind == 4 && draft.pools.size() > 2) draft.pools.erase(draft.pools.begin() + 1);
    if (kind > 4) change_pool(draft, random);
  }
  return draft;
}

Desired read_draft(const Draft& draft, std::mt19937& random) {
  ShuffledYaml yaml(random);
  const auto manifest = yaml.map({"apiVersion: claudie.io/v1beta1", "kind: InputManifest",
                                  "metadata: {name: m}", "spec: " + yaml.spec(draft)});
  const auto policy = fmt::format(
      "{{apiVersion: repool.dev/v1, kind: RolloutPolicy, metadata: {{name: m}}, "
      "spec: {{maxUnavailable: {}, upgrade: {}}}}}",
      draft.max_unavailable, draft.in_place ? "InPlace" : "Replace");
  auto loaded = manifest::load(
      {{"m.yaml", "# A comment.\n" + yaml.shuffled({manifest, policy}, "\n---\n") + "\n"}}, "m.yaml");
  std::string problems;
  for (const auto& diagnostic : loaded.diagnostics) problems += manifest::render(diagnostic, false);
  INFO(problems);
  REQUIRE(loaded.desired);
  return std::move(*loaded.desired);
}

}  // namespace repool::test
