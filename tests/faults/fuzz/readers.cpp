#include "tests/faults/fuzz/readers.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <atomic>
#include <latch>

#include "kube/client/watch.hpp"
#include "kube/kubeconfig/kubeconfig.hpp"
#include "kube/objects/fields.hpp"
#include "kube/objects/objects.hpp"
#include "kube/objects/partial_parse.hpp"
#include "kube/objects/quantity.hpp"
#include "manifest/load.hpp"
#include "model/error.hpp"
#include "report/status_report.hpp"
#include "status/status_file.hpp"
#include "support/memory_file.hpp"
#include "tests/faults/fuzz/seeds.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::fuzz {
namespace {

void insist(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

bool is_valid(const manifest::Loaded& loaded) {
  bool has_error = false;
  for (const auto& diagnostic : loaded.diagnostics) {
    has_error |= diagnostic.level == manifest::Diagnostic::Error;
    insist(render(diagnostic, false).find('\x1b') == std::string::npos, "a diagnostic steers no terminal");
  }
  insist(has_error != loaded.desired.has_value(), "there is either a result or an error");
  return !has_error;
}

bool read_manifest(std::string_view input) {
  return is_valid(manifest::load({{"manifest.yaml", std::string(input)}}, "input"));
}

constexpr const char* manifest_for_policies = R"(apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {name: prod}
spec:
  nodePools: {static: [{name: rack, nodes: [{endpoint: 203.0.113.1, secretRef: {name: key, namespace: a}}]}]}
  kubernetes:
    clusters: [{name: prod, version: 1.34.3, network: 192.0.2.0/24, pools: {control: [rack], compute: []}}]
)";

bool read_policy(std::string_view input) {
  const auto mark = std::min(input.find(named_file_mark), input.size());
  const auto named = [&](const std::string&, const std::string& name) {
    return SourceFile{name, std::string(input.substr(mark))};
  };
  return is_valid(manifest::load(
      {{"manifest.yaml", manifest_for_policies}, {"policy.yaml", std::string(input.substr(0, mark))}},
      "input", named));
}

// Such a kubeconfig would have the reader open whatever the fuzzer has spelled.
bool may_name_a_file(std::string_view input) {
  for (const std::string_view key : {"certificate-authority", "client-certificate", "client-key"}) {
    for (auto at = input.find(key); at != std::string_view::npos; at = input.find(key, at + 1)) {
      if (!input.substr(at + key.size()).starts_with("-data")) return true;
    }
  }
  return false;
}

bool read_kubeconfig(std::string_view input) {
  if (may_name_a_file(input)) return false;
  const MemoryFile file(input);
  insist(!kube::load_kubeconfig({.file = file.path()}).server.empty(), "a connection has a server");
  return true;
}

bool read_status(std::string_view input) {
  const auto record = report::decode_record(input, "prod.json");
  try {
    insist(report::decode_record(report::encode_record(record), "prod.json") == record,
           "a record is read back as it was written");
  } catch (const Error& error) {
    throw std::logic_error(std::string("what was read cannot be written and read again: ") + error.what());
  }
  const Recorded records{{record.name, record}};
  insist(report::status_text(records, {}).find('\x1b') == std::string::npos, "a status steers no terminal");
  report::status_readme(records);
  return true;
}

void parse_as_each_kind(const nlohmann::json& object) {
  kube::pod_from(object);
  kube::node_from(object);
  kube::budget_from(object);
  kube::controller_from("StatefulSet", object);
}

bool read_object(std::string_view input) {
  const auto object = kube::parse_or_null(input);
  parse_as_each_kind(object);
  if (!object.is_object()) return false;
  insist(kube::pod_from(kube::parse_outlined(input, kube::pod_outline())) == kube::pod_from(object),
         "a pod's outline leaves out nothing that is read");
  insist(kube::controller_from("Deployment",
                               kube::parse_outlined(input, kube::controller_outline("Deployment"))) ==
             kube::controller_from("Deployment", object),
         "a controller's outline leaves out nothing that is read");
  return true;
}

// The input is the body of the first watch. Whatever the client asks next shows that it is done with that.
bool read_watch(std::string_view input) {
  std::atomic<int> requests = 0;
  std::latch done(1);
  const test::HttpServer server([&](test::Exchange& exchange) {
    const int serial = ++requests;
    if (serial == 1) return exchange.reply(200, R"({"metadata": {"resourceVersion": "1"}, "items": []})");
    if (serial == 2) return exchange.reply(200, input);
    if (serial == 3) done.count_down();
    exchange.hang();
  });
  std::atomic<bool> had_event = false;
  const auto see = [&](const nlohmann::json& object) {
    parse_as_each_kind(object);
    had_event = true;
  };
  kube::Client client({.server = server.url()}, {.first_pause = 1ms});
  const kube::Watch watch(client, "/api/v1/pods", {.on_changed = see, .on_deleted = see});
  done.wait();
  try {
    if (const auto failure = watch.health().failure) std::rethrow_exception(failure);
  } catch (const Unavailable&) {
    return had_event;  // The watch expired, as any may.
  }
  return had_event;
}

bool read_quantity(std::string_view input) {
  const auto whole = kube::parse_quantity(input);
  const auto thousandths = kube::parse_quantity(input, 3);
  insist(whole.has_value() == thousandths.has_value(), "the scale does not decide what is a quantity");
  insist(!whole || (*whole >= 0 && *whole <= *thousandths), "no quantity overflows");
  return whole.has_value();
}

}  // namespace

const std::vector<Reader>& readers() {
  static const std::vector<Reader> all{{"manifest", read_manifest, manifest_seeds},
                                       {"policy", read_policy, policy_seeds},
                                       {"kubeconfig", read_kubeconfig, kubeconfig_seeds},
                                       {"status", read_status, status_seeds},
                                       {"watch", read_watch, watch_seeds},
                                       {"object", read_object, object_seeds},
                                       {"quantity", read_quantity, quantity_seeds}};
  return all;
}

bool accepts(const Reader& reader, std::string_view input) {
  try {
    return reader.read(input);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace repool::fuzz
