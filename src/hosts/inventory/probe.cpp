#include "hosts/inventory/probe.hpp"

#include <fmt/format.h>

#include "hosts/ssh/ssh_files.hpp"
#include "model/error.hpp"
#include "model/ipv4.hpp"
#include "model/releases.hpp"
#include "model/settings.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/certificate.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::hosts {
namespace {

Claim claim_from(std::map<std::string, std::string>& lines) {
  const auto role = parse_role(lines["claim-role"]);
  const auto ordinal = parse_count(lines["claim-ordinal"]);
  const auto created = parse_time(lines["claim-created"]);
  if (!role || !ordinal || !created || lines["claim-id"].empty() || lines["claim-name"].empty() ||
      !is_ip_address(lines["claim-mesh-address"]))
    throw Error("its file /var/lib/repool/claim is damaged");
  return {.machine = {.id = lines["claim-id"],
                      .identity = {.name = lines["claim-name"],
                                   .cluster = lines["claim-cluster"],
                                   .role = *role,
                                   .pool = lines["claim-pool"],
                                   .ordinal = *ordinal,
                                   .spec_hash = lines["claim-spec-hash"],
                                   .balancer = lines["claim-balancer"]},
                      .created = *created,
                      .running = !lines.contains("off")},
          .endpoint = lines["claim-endpoint"],
          .mesh_address = lines["claim-mesh-address"]};
}

std::string certificates_in(const std::string& output) {
  constexpr std::string_view name = "certificate ";
  std::string pem;
  for (const auto& line : split(output, '\n')) {
    if (line.starts_with(name)) pem += decode_base64(line.substr(name.size())).value_or("") + '\n';
  }
  return pem;
}

// Empty unless the host has been wired.
StringMap network_from(std::map<std::string, std::string>& lines) {
  for (const auto* name : {"wired-address", "wired-pod_range", "wired-service_range"}) {
    if (!parse_range(lines[name])) return {};
  }
  return network_fields(lines["wired-address"], {lines["wired-pod_range"], lines["wired-service_range"],
                                                 !lines["wired-own_pod_range"].empty()});
}

std::optional<Version> version_of_image(std::string image) {
  image = image.substr(0, image.find('@'));
  return version_of_tag(image.substr(image.rfind(':') + 1));
}

Encryption encryption_from(const std::map<std::string, std::string>& lines) {
  const auto key = lines.find("encryption-key");
  if (key == lines.end()) return Encryption::None;
  if (!lines.contains("uses-encryption-key")) return Encryption::HasKey;
  return key->second == "writes" && lines.contains("secrets-encrypted") ? Encryption::Complete
                                                                        : Encryption::Reads;
}

std::optional<FailedChange> failed_change_from(const std::string& line) {
  const auto blank = line.find(' ');
  if (blank == std::string::npos) return std::nullopt;
  return FailedChange{line.substr(0, blank),
                      printable(log::redact(std::string(trim(line.substr(blank, 700)))))};
}

}  // namespace

std::string format_claim(const Claim& claim) {
  const auto& identity = claim.machine.identity;
  const std::map<std::string, std::string> fields{{"id", claim.machine.id},
                                                  {"created", format_time(claim.machine.created)},
                                                  {"name", identity.name},
                                                  {"cluster", identity.cluster},
                                                  {"role", to_string(identity.role)},
                                                  {"pool", identity.pool},
                                                  {"ordinal", std::to_string(identity.ordinal)},
                                                  {"spec-hash", identity.spec_hash},
                                                  {"balancer", identity.balancer},
                                                  {"endpoint", claim.endpoint},
                                                  {"mesh-address", claim.mesh_address}};
  std::vector<std::string> lines;
  for (const auto& [name, value] : fields) {
    if (value.find('\n') != std::string::npos)
      throw Error(fmt::format("a machine's {} has a line break", name));
    lines.push_back(name + ' ' + value);
  }
  return join(lines, "\n");
}

std::map<std::string, std::string> named_lines(const std::string& output) {
  std::map<std::string, std::string> lines;
  for (const auto& line : split(output, '\n')) {
    if (const auto blank = line.find(' '); blank != std::string::npos)
      lines[line.substr(0, blank)] = line.substr(blank + 1);
  }
  return lines;
}

Probe parse_probe(const std::string& output) {
  auto lines = named_lines(output);
  if (!lines.contains("boot-id")) throw Error("its report is not one of repool's");
  Probe probe{.kubernetes_sign = lines["kubernetes"],
              .state = {.prepared = lines.contains("prepared"),
                        .set_up = lines.contains("set-up"),
                        .busy = lines.contains("busy"),
                        .upgrading = lines.contains("upgrading"),
                        .withdrawn = lines.contains("withdrawn"),
                        .boot_id = lines["boot-id"],
                        .api_server = version_of_image(lines["api-server-image"])}};
  if (!lines.contains("claim-id") && !lines.contains("claim-cluster")) return probe;
  probe.claim = claim_from(lines);
  probe.began_to_init = lines.contains("began-to-init");
  probe.began_to_join = lines.contains("began-to-join");
  probe.restored_from = lines["restored-from"];
  probe.past_first_boot = lines.contains("first-boot");
  probe.own_host_key = plain_host_key(lines["own-host-key"]);
  probe.preparation = lines["prepared"];
  probe.upgrade_preparation = lines["upgrade-prepared"];
  probe.requests_serving_certificate = lines.contains("requests-serving-certificate");
  probe.has_serving_certificate = lines.contains("serving-certificate");
  probe.state.etcd = version_of_image(lines["etcd-image"]);
  probe.state.containerd = parse_version(lines["containerd"]);
  probe.state.owns_containerd = lines.contains("owns-containerd");
  probe.state.enforces_policies = lines.contains("enforces-policies");
  probe.state.backed_up = parse_time(lines["backed-up"]);
  probe.state.encryption = encryption_from(lines);
  probe.state.failed_change = failed_change_from(lines["failed-change"]);
  probe.mesh_config = lines["wiring"];
  probe.state.network = network_from(lines);
  probe.authority = decode_base64(lines["authority"]).value_or("");
  auto& found = probe.state.found;
  found.mesh_address = probe.claim->mesh_address;
  if (is_mesh_key(lines["mesh-key"]) && is_ip_address(lines["mesh-endpoint"])) {
    found.mesh_key = lines["mesh-key"];
    found.mesh_endpoint = lines["mesh-endpoint"];
  }
  found.settings = lines["settings"];
  found.reboot_token = decode_base64(lines["reboot-token"]).value_or("");
  found.certificates_expire = earliest_expiry(certificates_in(output));
  found.data_disk = parse_file_search(lines["data-disk"]);
  return probe;
}

DataDisk parse_file_search(const std::string& answer) {
  if (answer == "files") return DataDisk::HasFiles;
  return answer == "none" ? DataDisk::Empty : DataDisk::Unknown;
}

bool is_mesh_key(const std::string& text) {
  const auto key = decode_base64(text);
  return key && key->size() == 32 && encode_base64(*key) == text;
}

}  // namespace repool::hosts
