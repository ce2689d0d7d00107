#include "tests/unit/manifest/samples.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace repool::test {

const std::string small_manifest = R"(apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata:
  name: shop
spec:
  providers:
    - name: cloud
      providerType: hetzner
      secretRef: {name: login, namespace: infra}
  nodePools:
    dynamic:
      - name: control
        providerSpec: {name: cloud, region: fsn1}
        serverType: cpx22
        image: ubuntu-24.04
        count: 1
      - name: web
        providerSpec: {name: cloud, region: fsn1}
        serverType: cpx32
        image: "ubuntu-22.04"
        count: 12
        labels:
          tier: front
      - name: db
        providerSpec: {name: cloud, region: nbg1}
        serverType: cpx42
        image: ubuntu-24.04
        count: 2
  kubernetes:
    clusters:
      - name: prod
        version: 1.34.3
        network: 192.0.2.0/24
        pools:
          control:
            - control
          compute:
            - web
            - db
)";

const std::string full_manifest = R"(apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {name: wide}
spec:
  providers:
    - {name: google, providerType: gcp, secretRef: {name: google}}
    - {name: stack, providerType: openstack, secretRef: {name: stack}}
    - {name: names, providerType: cloudflare, secretRef: {name: names}}
  nodePools:
    dynamic:
      - name: gpu
        providerSpec: {name: google, region: europe-west1, zone: europe-west1-b}
        serverType: n1-standard-4
        image: noble
        autoscaler: {min: 0, max: 4}
        spot: true
        storageDiskSize: 80
        machineSpec: {cpuCount: 4, memory: 15, nvidiaGpuCount: 1, nvidiaGpuType: t4}
        annotations: {Example.com/Note: any text}
        taints:
          - {key: gpu, value: t4, effect: NoSchedule, timeAdded: null}
          - {key: batch, effect: NoExecute}
      - name: edge
        providerSpec: {name: stack, region: one, externalNetworkName: public}
        serverType: small
        image: noble
        count: 1
    static:
      - name: rack
        sshPort: 2222
        nodes:
          - {endpoint: 198.51.100.1, secretRef: {name: ssh}, username: admin}
      - name: attic
        nodes:
          - {endpoint: "2001:db8::1", secretRef: {name: ssh}}
          - {endpoint: host.example.com, secretRef: {name: ssh}}
  kubernetes:
    clusters:
      - name: hybrid
        version: v1.33.4
        network: 192.0.2.0/24
        installationProxy: {mode: on, endpoint: "http://proxy.example.com:3128"}
        pools: {control: [rack], compute: [gpu, attic]}
  loadBalancers:
    roles:
      - {name: api, protocol: tcp, port: 6443, targetPort: 6443, targetPools: [rack]}
      - {name: https, protocol: tcp, port: 443, targetPort: 30443, targetPools: [gpu, attic]}
      - {name: quic, protocol: udp, port: 443, targetPort: 30443, targetPools: [attic],
         settings: {proxyProtocol: false, stickySessions: true}}
    clusters:
      - name: web-lb
        roles: [https, quic]
        targetedK8s: hybrid
        pools: [edge]
        dns: {dnsZone: example.com, provider: names, hostname: www, alternativeNames: [shop]}
      - name: api-lb
        roles: [api]
        targetedK8s: hybrid
        pools: [edge]
        dns: {dnsZone: example.com, provider: names, hostname: k8s}
)";

namespace {

std::string only_diagnostic(const std::string& text, manifest::Diagnostic::Level level) {
  const auto loaded = load_text(text);
  if (loaded.diagnostics.size() != 1 || loaded.diagnostics[0].level != level ||
      loaded.desired.has_value() != (level == manifest::Diagnostic::Warning)) {
    throw std::runtime_error("not the one diagnostic that was expected:\n" + rendered(loaded));
  }
  return rendered(loaded);
}

}  // namespace

std::string policy_document(std::string_view spec, std::string_view name) {
  return fmt::format("---\napiVersion: repool.dev/v1\nkind: RolloutPolicy\nmetadata:\n  name: {}\nspec: {}\n",
                     name, spec);
}

std::string edited(std::string text, std::string_view from, std::string_view to) {
  const auto at = text.find(from);
  if (at == std::string::npos) throw std::runtime_error(fmt::format("the sample has no `{}`", from));
  return text.replace(at, from.size(), to);
}

std::string replaced_everywhere(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

manifest::Loaded load_text(const std::string& text) { return manifest::load({{"m.yaml", text}}, "here"); }

std::string rendered(const manifest::Loaded& loaded) {
  std::string text;
  for (const auto& diagnostic : loaded.diagnostics) text += render(diagnostic, false);
  return text;
}

Desired accepted(const manifest::Loaded& loaded) {
  if (!loaded.desired) throw std::runtime_error("refused:\n" + rendered(loaded));
  return *loaded.desired;
}

Desired accepted(const std::string& text) { return accepted(load_text(text)); }

std::string refusal(const std::string& text) {
  const auto loaded = load_text(text);
  if (loaded.desired) throw std::runtime_error("accepted:\n" + rendered(loaded));
  return rendered(loaded);
}

std::string only_error(const std::string& text) { return only_diagnostic(text, manifest::Diagnostic::Error); }
std::string only_warning(const std::string& text) {
  return only_diagnostic(text, manifest::Diagnostic::Warning);
}

}  // namespace repool::test
