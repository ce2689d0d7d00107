#include "hosts/kubeadm/encryption.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

std::vector<ClaimedHost> live_controls(const HostSet& host_set) {
  auto controls = host_set.classification().members;
  std::erase_if(controls, [](const ClaimedHost& member) { return !member.is_live_control(); });
  if (controls.empty()) throw Unavailable("no control host answers");
  return controls;
}

Script stage_for(const ClaimedHost& control, const char* stage, const std::string& key = "") {
  return make_script("encrypt_secrets", {{"machine", control.machine.id}, {"stage", stage}, {"key", key}});
}

std::string key_of(const HostSet& host_set, const ClaimedHost& control) {
  std::string key(trim(host_set.host(control.endpoint)->read(stage_for(control, "show"))));
  log::add_secret(key);
  if (decode_base64(key).value_or("").size() != 32)
    throw Error("the encryption key of " + control.name() + " is damaged");
  return key;
}

}  // namespace

void share_encryption_key(HostSet& host_set) {
  const auto controls = live_controls(host_set);
  const auto furthest =
      std::ranges::max_element(controls, {}, [](const ClaimedHost& one) { return one.state().encryption; });
  const auto key = key_of(host_set, *furthest);
  for (const auto& control : controls) {
    as_activity("give the encryption key to " + control.endpoint,
                [&] { host_set.host(control.endpoint)->change(stage_for(control, "share", key)); });
  }
}

void encrypt_secrets(HostSet& host_set) {
  const auto controls = live_controls(host_set);
  const auto key = key_of(host_set, controls.front());
  for (const auto& member : host_set.classification().members) {
    if (!member.is_control()) continue;
    if (!member.is_live_control() || member.state().encryption < Encryption::Reads)
      throw Unavailable("the API server of " + member.name() + " could not read them");
    if (key_of(host_set, member) != key)
      throw Error(member.name() + " has another key than " + controls.front().name());
  }
  const auto run = [&](const ClaimedHost& control, const char* stage) {
    host_set.host(control.endpoint)->run_task(stage_for(control, stage));
  };
  for (const auto& control : controls) run(control, "write");
  run(controls.front(), "rewrite");
  for (const auto& control : controls) run(control, "finish");
}

}  // namespace repool::hosts
